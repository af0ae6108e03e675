apiVersion: apps/v1
kind: Deployment
metadata: { name: detection }
spec:
  replicas: 2
  selector: { matchLabels: { app: detection } }
  template:
    metadata: { labels: { app: detection } }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000 }
      containers:
        - name: detection
          image: followspot-detection
          imagePullPolicy: IfNotPresent
          env:
            - { name: FOLLOWSPOT_LISTEN, value: 0.0.0.0 }
            - { name: FOLLOWSPOT_KEYS, value: /keys }
          envFrom: [{ secretRef: { name: followspot-outputs, optional: true } }]
          readinessProbe:
            exec: { command: [python, /opt/healthcheck.py, detection] }
            timeoutSeconds: 8
          livenessProbe:
            exec: { command: [python, /opt/healthcheck.py, detection, /healthz] }
            initialDelaySeconds: 120
            timeoutSeconds: 8
          resources:
            requests: { cpu: 500m, memory: 192Mi }
            limits: { memory: 1Gi }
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
---
# Headless, so that its name resolves to every ready replica and gRPC chooses among them.
apiVersion: v1
kind: Service
metadata: { name: detection }
spec:
  clusterIP: None
  selector: { app: detection }
  ports: [{ name: grpc, port: 8473 }]
