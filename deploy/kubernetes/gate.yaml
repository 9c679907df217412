# Each replica keeps its volume: it holds the records that are not in the database yet, and the
# policy to start from while the database is away.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: hookgate-gate}
spec:
  serviceName: hookgate-pods
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: hookgate, role: gate}
  template:
    metadata:
      labels: {app: hookgate, role: gate}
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
      terminationGracePeriodSeconds: 35
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: hookgate, role: gate}
      containers:
        - name: gate
          image: hookgate
          args: [serve, --role, gate, --host, 0.0.0.0, --workers, "2"]
          envFrom:
            - configMapRef: {name: hookgate}
            - secretRef: {name: hookgate}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe: # ten minutes, for migrations
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          # A gate with a full disk still denies. With none in service, agents run unguarded.
          readinessProbe:
            httpGet: {path: "/readyz?exclude=journal", port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          lifecycle:
            preStop: # until the Service has stopped sending calls here
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 3Gi}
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
          requests: {storage: 10Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: hookgate-gate}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: hookgate, role: gate}
