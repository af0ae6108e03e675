# kubectl apply -k deploy/k8s. For another camera, copy a folder in cameras/ and list it here.
namespace: followspot
resources: [detection.yaml, cameras/door, cameras/yard]
