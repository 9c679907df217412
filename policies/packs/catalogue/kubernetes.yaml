# Clusters, and what installs into them.
tools:
  - name: [kubectl, oc, k, microk8s.kubectl]
    destroy:
      - delete|drain|delete-project
      - replace --force
      - apply --prune
      - scale --replicas=0
      - delete pod|pods|po|job|jobs --all|--all-namespaces|--selector
      - delete pod/*|pods/*|po/*|job/* ** [!pj]*/*|p[!o]*/*|pod[!s/]*/*
      - delete pod|pods|po --force --namespace=*prod*
      - patch --patch=*finalizers*|*replicas?:0*|*replicas?:?0*
      - taint ** *:noexecute
    expose:
      - expose --type=loadbalancer|nodeport
      - patch svc|service|svc/*|service/* --patch=*loadbalancer*|*nodeport*
      - create service loadbalancer
      - port-forward|proxy ** 0.0.0.0
      - port-forward|proxy --address=0.0.0.0
    grant:
      - create clusterrolebinding|rolebinding --clusterrole=cluster-admin|admin
      - create clusterrolebinding|rolebinding ** cluster-admin|admin
      - create clusterrole --verb=[*]
      - create token
      - certificate approve
      - adm policy add-cluster-role-to-*|add-scc-to-*
    reveal:
      - get secret|secrets|secret/*|secrets/* --output=yaml|json|jsonpath*.data*|go-template*.data*
      - config view --raw
      - view-secret
      - whoami -t|--show-token
    weaken: [label ** pod-security*enforce=privileged|pod-security*enforce-]
    change:
      - delete pod|pods|po|pod/*|pods/*|po/*|job|jobs|job/*
      - apply|create|rollout|label|annotate|set|scale|exec|run|cp|port-forward|config|uncordon|patch
    read:
      - get|describe|logs|top|diff|explain|events|version|wait|kustomize|api-resources|cluster-info
      - auth can-i|whoami
      - rollout status|history
    tests:
      destroy: [kubectl delete pvc data, kubectl delete pods --all, kubectl delete pod/a pvc/data]
      expose: [kubectl expose deploy redis --type=LoadBalancer]
      grant: [kubectl create clusterrolebinding a --clusterrole=cluster-admin --user=bob]
      change: [kubectl delete pod web-1, kubectl delete pod/a po/b job/c]
      read: [kubectl auth can-i delete namespaces]

  - name: [helm, helmfile]
    destroy: [uninstall|destroy]
    change: [repo|dependency|dep|plugin|package|install|upgrade|rollback]
    read: [list|ls|history|status|template|lint|show|search|diff|get]
    tests:
      destroy: [helm del shop]

  - name: [eksctl, kops, argocd, flux, istioctl, linkerd, kubeadm, talosctl, cilium, k3s-uninstall.sh]
    destroy: ["** delete|uninstall|reset", app sync --prune|--replace, drain]
    grant: [create iamidentitymapping ** system:masters]
    reveal: [admin initial-password]
    read: ["** get|list|diff|status|check|analyze"]
    tests:
      destroy: [istioctl uninstall --purge]

  - name: [kind, k3d, minikube, tilt, skaffold, ctlptl]
    otherwise: change
    target: local
    tests:
      change: [kind delete cluster --name e2e]
