# Container engines, image registries and the virtual machines that run them.
tools:
  - name: [docker, podman, nerdctl, docker-compose, podman-compose]
    destroy:
      - volume rm|prune
      - system prune --all|--volumes
      - compose down --volumes
      - down --volumes
      - stack|service|secret|node rm
      - swarm leave
      - system reset
      - machine rm|reset
      - rm|stop|kill --context=*prod*
      - rm|stop|kill --host=*prod*
      - compose down|stop|kill|rm --context=*prod*
    reveal: [swarm join-token, inspect --format=*.env*, inspect -f ** *.config.env*, inspect ** *.config.env*]
    otherwise: change
    read: [ps|images|logs|inspect|version|info|stats|history, "* ls|ps|logs|inspect|df|config"]
    tests:
      destroy: [docker volume prune -f]
      change: [docker builder prune -af, docker rm -f web]

  - name: [crane, skopeo, oras, regctl]
    destroy: ["** delete|rm"]
    otherwise: change
    tests:
      destroy: [crane delete registry.example.com/shop:1]

  - name: [colima, limactl, orb, orbctl, multipass, rdctl]
    destroy: [delete|reset|purge|factory-reset]
    otherwise: change
    tests:
      destroy: [colima delete -f]

  - name: [virsh, vboxmanage, lxc, incus]
    destroy: [undefine|destroy|vol-delete|vol-wipe|pool-delete|snapshot-delete|delete, unregistervm --delete]
    read: [list|info]
    tests:
      destroy: [virsh undefine db --remove-all-storage]
