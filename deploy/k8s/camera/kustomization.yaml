resources: [segmentation.yaml]
