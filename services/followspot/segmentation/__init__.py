"""The weak board: reads the camera, and decides which pixels YOLO needs to see."""
