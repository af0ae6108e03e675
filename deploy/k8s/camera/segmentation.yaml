# One camera. Its `camera` label is its name, and the key of its URL in a secret.
apiVersion: apps/v1
kind: Deployment
metadata: { name: segmentation }
spec:
  strategy: { type: Recreate }
  selector: { matchLabels: { app: segmentation } }
  template:
    metadata: { labels: { app: segmentation } }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000 }
      containers:
        - name: segmentation
          image: followspot-segmentation
          imagePullPolicy: IfNotPresent
          env:
            - { name: FOLLOWSPOT_LISTEN, value: 0.0.0.0 }
            - { name: FOLLOWSPOT_KEYS, value: /keys }
            - { name: FOLLOWSPOT_DETECTION, value: "dns:///detection:8473" }
            - name: FOLLOWSPOT_CAMERA__NAME
              valueFrom: { fieldRef: { fieldPath: "metadata.labels['camera']" } }
            - name: FOLLOWSPOT_SOURCE
              valueFrom: { secretKeyRef: { name: followspot-cameras, key: the-camera-label } }
          readinessProbe:
            exec: { command: [python, /opt/healthcheck.py, segmentation] }
            timeoutSeconds: 8
          livenessProbe:
            exec: { command: [python, /opt/healthcheck.py, segmentation, /healthz] }
            initialDelaySeconds: 120
            timeoutSeconds: 8
          resources:
            requests: { cpu: 100m, memory: 192Mi }
            limits: { memory: 512Mi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: keys, mountPath: /keys, readOnly: true }
            - { name: data, mountPath: /data }
      volumes:
        - { name: keys, secret: { secretName: followspot-keys, defaultMode: 0440 } }
        - { name: data, emptyDir: {} }
