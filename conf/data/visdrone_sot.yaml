# VisDrone2019-SOT-{train,val}/, each with sequences/NAME/ and annotations/NAME.txt
defaults:
  - folder
