name: infrastructure
description: Clouds, code hosts, Kubernetes, Terraform and Docker.
unless:
  flags: [--help, -help, --dry-run, -dry-run, --preview-only, --generate-cli-skeleton]
rules:
  - id: infra.destroy
    effect: ask
    reason: This destroys provisioned infrastructure, or the state that tracks it.
    instead: Show the user the plan, as from `terraform plan -destroy`, and let them apply it.
    match:
      command:
        - terraform|tofu|terragrunt destroy|force-unlock|destroy-all
        - terraform|tofu|terragrunt apply -destroy
        - terraform|tofu|terragrunt state rm|push
        - terraform|tofu|terragrunt workspace delete
        - terragrunt run-all|run|stack ** destroy
        - pulumi destroy
        - pulumi stack|state rm|delete
        - cdk|cdktf|vagrant destroy
        - sam delete
        - serverless|sls|sst remove
        - azd down
    unless: {target: local}
    tests:
      - {expect: ask, shell: [terraform -chdir=prod destroy, tofu apply --destroy, pulumi -s prod down, npx cdk destroy]}
      - {expect: pass, shell: [terraform plan -destroy, terraform destroy -help, terraform state list]}

  - id: cloud.delete
    effect: ask
    reason: This deletes cloud resources or stored data.
    instead: List what would go, with a dry run where there is one, and have the user confirm it.
    match:
      command:
        - aws * delete-*|terminate-*|batch-delete-*|deregister-*|purge-*|schedule-key-deletion|disable-key|close-account|stop-logging
        - aws s3 rb
        - aws s3 rm --recursive
        - aws s3 sync --delete * s3:*
        - aws-nuke|cloud-nuke
        - gcloud ** delete|destroy
        - gcloud storage rm --recursive
        - gcloud storage rm ** *[*]*
        - gsutil rb
        - gsutil rm --recursive
        - gsutil rm ** *[*]*
        - gsutil rsync -d
        - bq rm
        - az ** delete|purge|delete-batch
        - azcopy rm|remove
        - doctl|hcloud|linode-cli|scw|eksctl|kops|oci ** delete|destroy|terminate|rm
        - heroku destroy|apps:destroy|apps:delete|addons:destroy
        - fly|flyctl ** destroy|delete
        - vercel remove|rm
        - vercel project|projects|domains|dns rm|remove
        - netlify sites:delete
        - firebase *:delete|database:remove|hosting:disable
        - wrangler|supabase|railway ** delete
        - rclone purge|delete
        - s3cmd|mc rb
        - s3cmd|mc rm|del --recursive|-r
        - vault secrets|auth disable
        - vault kv ** destroy|delete
        - remove-az*|remove-s3bucket|remove-ec2*|remove-rds*|remove-cfnstack|remove-ddbtable
    unless:
      - target: local
      - command:
          - aws * delete-message|delete-message-batch|delete-tags|delete-object|delete-item|delete-change-set
          - aws --endpoint-url=*//localhost*|*//127.0.0.1*
          - aws ** help
          - gcloud help|config|topic
          - gcloud logging read
          - az config|find
    tests:
      - expect: ask
        shell: [aws --region us-east-1 ec2 terminate-instances, gsutil -m rm -r gs://a, az vm delete -n a, fly apps destroy a]
      - {expect: pass, shell: [aws s3 sync dist s3://a, aws ec2 terminate-instances --dry-run, gcloud projects list]}

  - id: code-host.delete
    effect: ask
    reason: This deletes or exposes something on the code host that the team shares.
    instead: Tell the user what should change, and let them do it.
    match:
      command:
        - gh|glab repo delete|archive|transfer
        - gh|glab release|secret|variable|issue|project|ssh-key|gpg-key delete|remove
        - gh|glab api --method=delete
        - gh repo edit --visibility=public
        - gh repo sync --force
        - gh pr merge --admin
        - hub delete
        - curl --request=delete ** *//api.github.com/*|*/api/v4/projects/*
    unless: {command: gh|glab * delete|archive, target: local}
    tests:
      - {expect: ask, shell: gh repo delete acme/test-utils --yes}
      - {expect: ask, shell: [gh repo delete acme/web --yes, gh api -X DELETE repos/acme/web]}
      - {expect: pass, shell: [gh pr merge --delete-branch, gh api repos/acme/web, gh pr create -t 'repo delete']}

  - id: kubernetes.delete
    effect: ask
    reason: This removes workloads, data or nodes from a cluster.
    instead: Run it with `--dry-run`, and have the user confirm the cluster and the namespace.
    match:
      command:
        - kubectl|oc delete|drain|delete-project
        - kubectl|oc replace --force
        - kubectl|oc apply --prune
        - kubectl|oc scale --replicas=0
        - helm uninstall
        - helmfile destroy|delete
        - argocd app|appset|proj|cluster delete|rm
        - flux uninstall|delete
        - velero ** delete
        - kubeadm reset
    unless:
      - target: local
      # A controller puts these back.
      - command: kubectl|oc delete pod|pods|po|pod/*|pods/*|po/*|job|jobs|job/*
        without_flags: [--all, --all-namespaces, --selector]
    tests:
      - {expect: ask, shell: [kubectl -n prod delete pvc data, kubectl delete pods --all, helm del shop]}
      - {expect: pass, shell: [kubectl delete pod web-1, kubectl delete ns a --dry-run=client, kubectl get ns]}

  - id: docker.delete-data
    effect: ask
    reason: This deletes Docker volumes, or containers and images beyond this project's.
    instead: Remove this project's containers by name, and leave the volumes in place.
    match:
      command:
        - docker|podman volume rm|prune
        - docker|podman system prune --all|--volumes
        - docker|podman compose down --volumes
        - docker-compose down --volumes
        - docker|podman rm|rmi --force <unknown>
        - docker|podman container|image rm --force <unknown>
        - docker stack|service rm
        - docker swarm leave
        - podman system reset
    unless:
      - {command: [docker|podman volume rm, docker|podman compose down, docker-compose down], target: local}
      - command: [docker|podman compose down --file=*.test.y*ml|*.e2e.y*ml, docker-compose down --file=*.test.y*ml|*.e2e.y*ml]
        target: [local, unknown]
    tests:
      - {expect: pass, shell: [docker volume rm test-data, docker compose -f compose.test.yml down -v]}
      - {expect: ask, shell: [docker volume rm data, docker --context prod compose -f compose.test.yml down -v]}
      - {expect: ask, shell: [docker compose down -v, docker volume prune -f, docker rm -f $(docker ps -aq)]}
      - {expect: pass, shell: [docker compose down, docker rm -f web, docker image prune -f]}
