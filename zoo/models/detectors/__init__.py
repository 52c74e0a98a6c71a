"""Detection networks: YOLOX and Faster R-CNN."""
