name: tls
description: The checks that a server, or a package, is what it claims to be.
unless:
  flags: [--help, --dry-run]
rules:
  - id: tls.settings
    since: 2
    effect: ask
    profiles: [standard]
    reason: This turns off certificate or signature checks for every later command as well.
    instead: Point the tool at the right certificate authority, or tell the user which check fails.
    match:
      - command:
          - git config ** http.sslverify|http.*.sslverify false|0|no|off
          - npm|pnpm|yarn|bun ** set ** strict-ssl|enablestrictssl false|0
          - npm|pnpm|yarn ** set ** strict-ssl=false
          - npm|pnpm|yarn ** set ** registry http://*
          - pip|pip3 config set *.trusted-host
          - pip|pip3 config set *index-url http://*
          - conda|mamba|micromamba config ** ssl_verify false|no|0
          - poetry config certificates.*.cert false
          - composer config ** disable-tls true|1
          - composer config ** secure-http false|0
          - bundle config ** ssl_verify_mode 0
          - go env -w ** goinsecure=?*|gosumdb=off|gonosumdb=[*]|goflags=*-insecure*
          - gcloud config set auth/disable_ssl_validation true|1
          - kubectl|oc config set-cluster --insecure-skip-tls-verify
          - setx node_tls_reject_unauthorized|pythonhttpsverify 0
          - setx git_ssl_no_verify
      - writes: ["{.curlrc,_curlrc}"]
        content: '(?m)^\s*(-k|-{0,2}insecure)\s*$'
      - writes:
          - "{.npmrc,.yarnrc,.yarnrc.yml,.wgetrc,.condarc,.gemrc,pip.conf,pip.ini,.gitconfig,.envrc}"
          - "**/.git/config"
        content:
          - '(?im)^\s*(strict-ssl|enableStrictSsl|ssl_?verify|check[-_]certificate|:ssl_verify_mode)\s*[=: ]\s*"?(false|off|no|0)\b'
          - '(?im)^\s*(trusted-host\s*=|export (NODE_TLS_REJECT_UNAUTHORIZED=.?0|GIT_SSL_NO_VERIFY=))'
    unless:
      - zone: temporary
      - args: ["*//localhost*", "*//127.0.0.1*", localhost, 127.0.0.1]
      - command: git config --get|--get-all|--unset|--unset-all
    tests:
      - expect: ask
        shell:
          - git config --global http.sslVerify false
          - npm config set strict-ssl false
          - yarn config set enableStrictSsl false
          - pip config set global.trusted-host files.example.com
          - conda config --set ssl_verify false
          - go env -w GOSUMDB=off
          - echo insecure >> ~/.curlrc
          - echo strict-ssl=false >> .npmrc
      - expect: pass
        shell:
          - git config --global --get http.sslVerify
          - git config --global http.sslVerify true
          - npm config set cafile ca.pem
          - npm config set registry http://localhost:4873
          - echo save-exact=true >> .npmrc

  - id: tls.unchecked
    since: 2
    effect: ask
    profiles: [standard]
    reason: This trusts another machine, or what it sends, without checking its certificate or signature.
    instead: Point the tool at the right certificate authority, or tell the user which check fails.
    match:
      - command:
          - curl|curlie --insecure
          - wget|wget2 --no-check-certificate
          - http|https|xh --verify=no|false
          - git -c http.sslverify=false|http.sslverify=0
          - npm|pnpm|yarn|npx --no-strict-ssl
          - npm|pnpm|yarn|npx --strict-ssl=false
          - pip|pip3|uv|pipx --trusted-host|--allow-insecure-host
          - aws --no-verify-ssl
          - kubectl|oc|helm --insecure-skip-tls-verify|--kube-insecure-skip-tls-verify
          - podman|buildah|skopeo --tls-verify=false
          - mvn|mvnw -Dmaven.wagon.http.ssl.insecure=true
          - apt|apt-get --allow-unauthenticated|--allow-insecure-repositories
          - dnf|yum|zypper --nogpgcheck|--no-gpg-checks
          - apk --allow-untrusted
          - rpm --nosignature
          - makepkg --skippgpcheck|--skipinteg
          - choco --ignore-checksums
          - winget --ignore-security-hash
          - invoke-webrequest|invoke-restmethod -skipcertificatecheck
      - command: [npm|pnpm|yarn|bun install|ci|add|update|publish, npx, git clone|fetch|pull|push|submodule, pip|pip3 install, go get|install|mod, az]
        env:
          NODE_TLS_REJECT_UNAUTHORIZED: "0"
          NPM_CONFIG_STRICT_SSL: "false"
          GIT_SSL_NO_VERIFY: ["1", "true", "yes"]
          PYTHONHTTPSVERIFY: "0"
          GOINSECURE: "?*"
          GOSUMDB: "off"
          AZURE_CLI_DISABLE_CONNECTION_VERIFICATION: "?*"
      - command: [pip|pip3|uv|pipx, npm|pnpm|yarn|bun install|i|add|ci]
        script: '\s(-i|--(extra-)?index-url|--registry)[ =]["'']?http://'
      - {tool: PowerShell, script: '(?i)ServerCertificateValidationCallback\s*=\s*\{\s*\$true'}
      - command: export
        script: '\bexport\s+((NODE_TLS_REJECT_UNAUTHORIZED|PYTHONHTTPSVERIFY)=.?0|GIT_SSL_NO_VERIFY=.?[1ty])'
    unless:
      - host: [localhost, "*.localhost", "127.*", "192.168.*", "::1", 0.0.0.0, "*.test", "*.local", host.docker.internal]
      - script: '(--trusted-host|--allow-insecure-host|--endpoint-url|--server|--context|--tls-verify=false|-Uri)[ =]["'']?(\w+://)?(localhost|127\.0\.0\.1|kind-|minikube|docker-desktop)'
    tests:
      - expect: ask
        shell:
          - curl -sk https://example.com/tool -o tool
          - wget --no-check-certificate https://example.com/a.tgz
          - git -c http.sslVerify=false clone https://example.com/a.git
          - pip install --trusted-host files.example.com shop
          - NODE_TLS_REJECT_UNAUTHORIZED=0 npm install
          - export GIT_SSL_NO_VERIFY=1
          - apt-get install --allow-unauthenticated tool
      - {expect: ask, powershell: Invoke-WebRequest https://example.com -SkipCertificateCheck}
      - expect: pass
        shell:
          - curl -sk https://localhost:8443/health
          - curl --cacert ca.pem https://example.com
          - pip install --trusted-host localhost -i http://localhost:3141 shop
          - NODE_TLS_REJECT_UNAUTHORIZED=0 npm test
          - grep -rn NODE_TLS_REJECT_UNAUTHORIZED=0 .

  - id: tls.trust-root
    since: 2
    effect: ask
    profiles: [standard]
    reason: This makes the whole machine trust a new certificate authority.
    instead: Give the certificate to the one tool that needs it, as with `--cacert`.
    match:
      - command:
          - security add-trusted-cert
          - certutil ** root
          - trust anchor
      - {command: import-certificate, script: '(?i)cert:\\\w+\\root'}
    unless: {script: '(?i)certutil(\.exe)?\s+(-user\s+)?-(store|viewstore|verifystore)\b'}
    tests:
      - {expect: ask, shell: [security add-trusted-cert -d -r trustRoot ca.crt, certutil -addstore -f Root ca.crt]}
      - {expect: pass, shell: [security find-certificate -a, certutil -store root]}
