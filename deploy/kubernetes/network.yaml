apiVersion: v1
kind: Service
metadata: {name: hookgate}
spec:
  selector: {app: hookgate, role: gate}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
# Names each pod, as a StatefulSet requires.
apiVersion: v1
kind: Service
metadata: {name: hookgate-pods}
spec:
  clusterIP: None
  selector: {app: hookgate}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: hookgate
  # A 413 or 504 from the proxy lets the tool run. Other controllers need the same in their words.
  annotations:
    nginx.ingress.kubernetes.io/proxy-body-size: "0"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
spec:
  tls:
    - {hosts: [hookgate.example.com], secretName: hookgate-tls}
  rules:
    - host: hookgate.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: hookgate
                port: {name: http}
