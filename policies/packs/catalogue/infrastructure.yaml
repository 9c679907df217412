# Infrastructure as code, and configuration management.
tools:
  - name: [terraform, tofu, terragrunt]
    destroy:
      - destroy|force-unlock|destroy-all|taint
      - apply -destroy|-replace|-auto-approve
      - state rm|push
      - workspace delete
      - run-all|run|stack ** destroy
    reveal: [state pull, output ** *password*|*secret*|*token*|*private_key*|*access_key*|*connection_string*]
    change: [init|apply|fmt|import|workspace|get|test]
    read: [plan|validate|show|output|graph|providers|version, state list|show, run-all|run plan|validate]
    tests:
      destroy: [terraform apply -auto-approve]
      reveal: [terraform output -raw db_password]
      read: [terraform plan -destroy]

  - name: pulumi
    destroy: [destroy, stack|state rm|delete, up --yes|--skip-preview --stack=*prod*]
    reveal: [config|stack --show-secrets, config get *password*|*secret*|*token*|*key, env open]
    weaken: [state unprotect]
    read: [preview|about|whoami, stack ls|output|history]
    dry_run: [--preview-only]
    tests:
      reveal: [pulumi config --show-secrets]

  - name: [cdk, aws-cdk, cdktf, sam, serverless, sls, sst, azd, vagrant]
    destroy: [destroy|delete|remove|down]
    expose: [share]
    reveal: [secret list]
    change: [synth|build|package|local|offline|dev|box|up|halt]
    read: [diff|ls|list|info|validate|status|logs|print]
    tests:
      destroy: [npx aws-cdk destroy --all]

  - name: ansible
    destroy: ["** *state=absent*|*rm?-rf*|*rm?-fr*|*mkfs*|*drop?database*|*shutdown*|reboot|*state=stopped*"]
    read: ["** ping|setup|gather_facts"]
    dry_run: [--check, -C, --list-hosts]
    tests:
      destroy: [ansible all -m file -a "path=/srv state=absent"]

  - name: ansible-playbook
    destroy: ["** *destroy*|*teardown*|*wipe*|*decommission*|*purge*|*nuke*|*reset*|*state=absent*"]
    otherwise: change
    dry_run: [--check, -C, --syntax-check, --list-tasks, --list-hosts, --list-tags]
    tests:
      destroy: [ansible-playbook -i hosts teardown.yml]
