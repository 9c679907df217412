# The worker's volume holds the checkpoints that it has signed.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: hookgate-worker}
spec:
  serviceName: hookgate-pods
  replicas: 1
  selector:
    matchLabels: {app: hookgate, role: worker}
  template:
    metadata:
      labels: {app: hookgate, role: worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: hookgate
          args: [serve, --role, worker]
          envFrom:
            - configMapRef: {name: hookgate}
            - secretRef: {name: hookgate}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/hookgate}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
---
# Two at once, as during an update, do no harm: every task can be repeated.
apiVersion: apps/v1
kind: Deployment
metadata: {name: hookgate-scheduler}
spec:
  replicas: 1
  selector:
    matchLabels: {app: hookgate, role: scheduler}
  template:
    metadata:
      labels: {app: hookgate, role: scheduler}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: scheduler
          image: hookgate
          args: [serve, --role, scheduler]
          envFrom:
            - configMapRef: {name: hookgate}
            - secretRef: {name: hookgate}
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/hookgate}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: data, emptyDir: {}}
