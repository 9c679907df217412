# Set the image and the address here, and the host in network.yaml. docs/deploying.md has the Secret.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [gate.yaml, background.yaml, network.yaml]
images:
  - {name: hookgate, newName: registry.example.com/hookgate, newTag: 0.1.0}
configMapGenerator:
  - name: hookgate
    literals:
      - HOOKGATE_URL=https://hookgate.example.com
      - HOOKGATE_LOG_FORMAT=json
      - HOOKGATE_PROXIES=1
