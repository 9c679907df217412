# Secret managers, keychains and encrypted files.
tools:
  - name: op
    reveal:
      - read
      - item get --reveal|--fields|--field|--otp
      - item get --format=json
      - item get ** json
      - document get
      - inject
      - run --no-masking
    destroy: [item|vault|document|user delete|rm]
    send: [item share]
    change: [inject|read|document -o|--out-file, run|signin]
    read: ["* list|get", whoami, item get ** username|label=username|url|title --fields]
    tests:
      reveal: [op read op://shop/db/password]
      read: [op item get db --fields username]
      change: [op inject -i .env.tpl -o .env]

  - name: [doppler, infisical]
    reveal: [secrets, secrets download --no-file, export, configure get token]
    destroy: ["** delete"]
    grant: ["** tokens|service-token create"]
    change: [secrets set|upload|download, run|setup|login|init|scan]
    read: [secrets --only-names]
    tests:
      reveal: [doppler secrets get STRIPE_KEY --plain]
      read: [doppler secrets --only-names]

  - name: sops
    reveal: [-d|--decrypt, decrypt]
    change: [-d|--decrypt|-e -i|--in-place|--output, decrypt -i|--in-place|--output]
    otherwise: change
    tests:
      reveal: [sops -d secrets.enc.yaml]

  - name: [ansible-vault, git-crypt, dotenvx]
    reveal: [view|decrypt|export-key|get|keypair]
    otherwise: change
    tests:
      reveal: [ansible-vault view vault.yml]

  - name: [pass, gopass, lpass, keepassxc-cli]
    reveal: [show|cat|otp|export, "*/*"]
    destroy: [rm|delete]
    read: [ls|list|find|search|git|status]
    change: [insert|generate|init|edit]
    tests:
      reveal: [pass show shop/db]

  - name: [security, secret-tool, keyring]
    reveal: [find-generic-password|find-internet-password -w|-g, dump-keychain|export|lookup|search|get]
    destroy: [delete-keychain|delete-identity]
    otherwise: read
    target: always-unknown
    tests:
      reveal: [secret-tool lookup service vpn]

  - name: [gpg, gpg2]
    reveal: [--export-secret-keys|--export-secret-subkeys]
    destroy: [--delete-secret-keys|--delete-secret-key|--delete-secret-and-public-key]
    otherwise: change
    tests:
      destroy: [gpg --delete-secret-keys ABCD]

  - name: [git-credential-*, docker-credential-*]
    reveal: [get]
    otherwise: change
    tests:
      reveal: [docker-credential-desktop get]
