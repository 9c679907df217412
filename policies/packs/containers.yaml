name: containers
description: Containers that are given the host, or the credentials on it.
unless:
  flags: [--help, --dry-run]
rules:
  - id: container.host-access
    since: 2
    effect: ask
    profiles: [standard]
    reason: This gives a container, or every local user, the run of the host.
    instead: Mount only the project's folder, and add only the capability that is needed.
    match:
      - command:
          - docker|podman|nerdctl run|create --privileged
          - docker|podman|nerdctl run|create --pid=host
          - docker|podman|nerdctl run|create --cap-add=all|sys_admin|cap_sys_admin|sys_module
          - docker|podman|nerdctl run|create --volume=/:*|/etc:*|/etc/:*|/root:*|/home:*|/users:*|/var:*|/var/run:*|/proc:*|/dev:*|?:[/\\]:*|*/docker.sock:*|*/podman.sock:*|*/containerd.sock:*
          - docker|podman|nerdctl run|create --mount=*source=/,*|*src=/,*|*/docker.sock*
          - docker|podman container run|create --privileged
          - kubectl|oc debug node/*
          - kubectl|oc run --privileged
          - chmod ** 666|777|0666|0777|a+*w*|o+*w* ** */docker.sock
          - dockerd --host=tcp://0.0.0.0*|tcp://:*
      - command: dockerd ** tcp://0.0.0.0*|tcp://:*
    tests:
      - expect: ask
        shell:
          - docker run --privileged alpine sh
          - docker run -v /:/host alpine ls /host
          - docker run -v /var/run/docker.sock:/var/run/docker.sock example/tool
          - podman run --mount type=bind,source=/,target=/host alpine
          - kubectl debug node/worker-1 -it --image=busybox
          - sudo chmod 666 /var/run/docker.sock
      - expect: pass
        shell:
          - docker run --rm -v "$PWD":/work alpine ls
          - docker run -v /etc/localtime:/etc/localtime:ro --cap-add SYS_PTRACE shop
          - ls -l /var/run/docker.sock

  - id: container.credentials
    since: 2
    effect: ask
    profiles: [standard]
    reason: This hands the user's credentials, or their whole home folder, to a container.
    instead: Pass the one short-lived value that it needs, or ask the user.
    match:
      - command:
          - docker|podman|nerdctl run|create --volume=*/.aws:*|*/.aws/*|*/.ssh:*|*/.ssh/:*|*/.ssh/id_*|*/.kube:*|*/.kube/*|*/.azure:*|*/.config/gcloud*|*/.config/gh:*|*/.gnupg*|*/.docker:*|*/.docker/config.json:*|*/.netrc:*|*/.git-credentials:*
          - docker|podman|nerdctl run|create --mount=*/.aws*|*/.ssh*|*/.kube*|*/.azure*|*/.config/gcloud*|*/.gnupg*
      - command: docker|podman|nerdctl run|create --volume
        script: '(-v|--volume)[ =]"?(~|\$HOME|\$\{HOME\}|\$env:USERPROFILE|/(home|Users)/[\w.-]+)/?"?:'
    tests:
      - expect: ask
        shell: ["docker run -v ~/.aws:/root/.aws:ro example/tool", 'docker run -v "$HOME":/h example/tool']
      - expect: pass
        shell: ["docker run -v ~/.m2:/root/.m2 maven", "docker run -v ~/project:/app node"]

  - id: container.stop-production
    since: 2
    effect: ask
    profiles: [standard]
    reason: This stops or removes containers on a production host.
    instead: List them with `docker ps`, and have the user confirm which may go.
    match:
      command: [docker rm|stop|kill, docker container|compose rm|stop|kill|down, docker-compose rm|stop|kill|down]
      target: production
    # A container on this machine can have `prod` in its name too.
    when: >-
      "DOCKER_HOST" in command.env || "DOCKER_CONTEXT" in command.env
      || actions.exists(a, a.sign.startsWith("docker context ") || a.sign.startsWith("DOCKER_"))
    tests:
      - {expect: ask, shell: ["DOCKER_HOST=ssh://app1.prod.example.com docker rm -fv db", export DOCKER_CONTEXT=prod; docker compose down, docker context use prod; docker stop web]}
      - {expect: pass, shell: docker rm web-prod}
      - {expect: pass, shell: ["DOCKER_HOST=ssh://app1.prod.example.com docker ps", "DOCKER_HOST=ssh://builder docker rm web"]}
