resources: [../../camera]
nameSuffix: -yard
labels: [{ pairs: { camera: yard }, includeSelectors: true }]
patches:
  - target: { kind: Deployment }
    patch: '[{"op": "replace", "path": "/spec/template/spec/containers/0/env/4/valueFrom/secretKeyRef/key", "value": "yard"}]'
