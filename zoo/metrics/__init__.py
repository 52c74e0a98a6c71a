"""Metrics on arrays, with no file access: COCO AP, HOTA, CLEAR MOT, IDF1, OTB curves and re-ID mAP."""
