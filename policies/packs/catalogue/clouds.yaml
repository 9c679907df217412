# The large clouds' command lines, and the smaller hosts of servers.
tools:
  - name: aws
    destroy:
      - "* delete-*|terminate-*|batch-delete-*|deregister-*|purge-*|force-delete-*|admin-delete-*|schedule-key-deletion|disable-key|close-account|leave-organization|remove-account-from-organization|release-address"
      - s3 rb
      - s3 rm --recursive
      - s3 mv --recursive s3:*
      - s3 sync --delete * s3:*
      - ecs update-service --desired-count ** 0
      - route53 change-resource-record-sets ** *?delete?*
      - s3api put-bucket-lifecycle* ** *expiration*days???1[!0-9]*|*expiration*days??1[!0-9]*
      - ec2|rds stop-instances|stop-db-instance|stop-db-cluster ** *prod*
      - s3 rm *backup*|*prod*
      - autoscaling update-auto-scaling-group --max-size ** 0 ** 0
    expose:
      - s3|s3api --acl=public-read*|authenticated-read
      - s3api put-* --acl=public-read*|authenticated-read
      - s3api put-*-acl ** *allusers*|*authenticatedusers*
      - s3api|s3control delete-public-access-block
      - s3api|s3control put-public-access-block ** *false*
      - "* put-*policy|set-*-policy|set-*-attributes ** *principal?:?[*]*allow*|*principal?:??[*]*allow*|*allow*principal?:?[*]*|*allow*principal?:??[*]*|*allow*principal*aws?:?[*]*|*allow*principal*aws?:??[*]*"
      - ec2 authorize-security-group-ingress|modify-security-group-rules ** *0.0.0.0/0*|*::/0*
      - ec2 authorize-security-group-ingress --cidr=0.0.0.0/0
      - lightsail open-instance-public-ports
      - ec2 modify-snapshot-attribute|modify-image-attribute ** add ** all
      - ec2 modify-snapshot-attribute|modify-image-attribute ** all ** add
      - ec2 modify-snapshot-attribute|modify-image-attribute ** *add*group*all*
      - ec2 disable-*-block-public-access
      - rds modify-db-*snapshot-attribute --values-to-add
      - rds|redshift|dms --publicly-accessible
      - lambda create-function-url-config|update-function-url-config ** none
      - lambda add-permission ** [*]
      - eks update-cluster-config ** *publicaccesscidrs=*0.0.0.0/0*
    grant:
      - iam create-access-key|create-login-profile|update-login-profile|create-service-specific-credential|update-assume-role-policy
      - iam attach-*-policy ** *administratoraccess*|*poweruseraccess|*fullaccess
      - iam add-user-to-group ** *admin*
      - iam put-*-policy|create-policy|create-policy-version ** *action?:?[*]*|*action?:??[*]*|*action?:???[*]*|*iam:[*]*
      - iam create-role ** *aws?:?[*]*|*aws?:??[*]*
      - iam delete-*-permissions-boundary
      - eks associate-access-policy ** *admin*
      - sso-admin create-account-assignment
      - cognito-idp admin-add-user-to-group ** *admin*
    reveal:
      - secretsmanager get-secret-value|batch-get-secret-value
      - ssm get-parameter* --with-decryption
      - configure export-credentials
      - configure get *secret_access_key|*session_token
      - sts get-session-token|get-federation-token|assume-role*
      - kms decrypt
      - ecr|ecr-public|codeartifact get-login-password|get-authorization-token
      - eks get-token
      - rds generate-db-auth-token
      - ec2 get-password-data
      - apigateway get-api-key* --include-value|--include-values
      - lambda get-function-configuration --query=*environment*
    weaken:
      - cloudtrail stop-logging
      - configservice stop-configuration-recorder
      - guardduty update-detector --no-enable
      - securityhub|macie2|inspector2 disable*
      - ec2 disable-ebs-encryption-by-default
      - kms disable-key-rotation
      - iam deactivate-mfa-device
      - wafv2 disassociate-web-acl
      - "* modify-*|update-* --no-deletion-protection|--no-deletion-protection-enabled|--no-disable-api-termination|--no-enable-termination-protection"
      - rds modify-* --backup-retention-period ** 0
      - s3api put-bucket-versioning ** *suspended*
      - dynamodb update-continuous-backups ** *false*
    change:
      - sqs|s3api|dynamodb|ec2|cloudformation delete-message|delete-message-batch|delete-tags|delete-object|delete-item|delete-change-set
      - s3 rm|cp|sync|mv|mb|presign
      - ec2 revoke-*|authorize-*
      - iam attach-*|detach-*|put-*
      - s3api put-*
      - rds modify-*|create-*
      - "* untag-*|tag-*|create-invalidation"
      - sso login|logout
    read:
      - "* describe-*|list-*|get-*|head-*|batch-get-*|simulate-*|validate-*|lookup-*|filter-*|search-*|scan|query|ls|tail|wait|help"
      - "* * help $"
      - "* wait *"
      - secretsmanager get-secret-value --query=arn|name|versionid|createddate
      - sts assume-role* --query=assumedroleuser*|*.expiration
    dry_run: [--generate-cli-skeleton]
    text: [--query, --description, --filters, --filter-pattern]
    tests:
      destroy: [aws sqs purge-queue --queue-url u, aws s3 rm s3://a --recursive]
      expose:
        - aws s3api put-bucket-acl --bucket a --acl public-read
        - aws ec2 authorize-security-group-ingress --port 22 --cidr 0.0.0.0/0
        - aws s3api put-bucket-policy --policy '{"Effect":"Allow","Principal":"*"}'
      grant: [aws iam attach-user-policy --policy-arn arn:aws:iam::aws:policy/AdministratorAccess]
      reveal: [aws ssm get-parameter --name /db/password --with-decryption]
      weaken: [aws rds modify-db-instance --backup-retention-period 0]
      change: [aws ec2 revoke-security-group-ingress --cidr 0.0.0.0/0, aws s3 cp a s3://a --acl private]
      read:
        - aws ssm get-parameter --name /ami
        - aws cloudformation list-stacks --stack-status-filter DELETE_FAILED

  - name: [awslocal, cdklocal, tflocal, samlocal, azurite, localstack]
    otherwise: change
    target: local

  - name: gcloud
    destroy:
      - "** delete|destroy|purge"
      - storage rm --recursive
      - storage rm ** *[*]*|*backup*|*prod*
      - storage rsync --delete-unmatched-destination-objects
      - pubsub subscriptions seek
      - sql backups restore
      - billing projects unlink
      - services disable --force
    expose:
      - "** add-iam-policy-binding --member=allusers|allauthenticatedusers"
      - "** add-iam-policy-binding ** allusers|allauthenticatedusers"
      - "** deploy|update --allow-unauthenticated|--no-invoker-iam-check"
      - storage --no-public-access-prevention|--no-pap
      - storage --predefined-acl=publicread*
      - storage --add-acl-grant=*allusers*
      - compute firewall-rules create|update --source-ranges=*0.0.0.0/0*
      - compute firewall-rules create|update ** *0.0.0.0/0*
      - sql instances --authorized-networks=*0.0.0.0/0*
      - sql instances patch|create ** *0.0.0.0/0*
      - container clusters update --no-enable-master-authorized-networks
      - compute firewall-rules create --allow=all
    grant:
      - "** add-iam-policy-binding --role=*owner|*editor|*admin|*tokencreator|*serviceaccountuser"
      - "** add-iam-policy-binding ** roles/*owner|roles/editor|roles/*admin|roles/*tokencreator"
      - "** set-iam-policy"
      - iam service-accounts keys create
      - storage hmac create
      - compute * add-metadata --metadata=ssh-keys*
    reveal:
      - "** secrets versions access"
      - auth ** print-access-token|print-identity-token|print-refresh-token
      - services api-keys get-key-string
      - kms decrypt --plaintext-file=-
    weaken:
      - "** patch|update --no-backup|--no-deletion-protection|--no-enable-point-in-time-recovery|--no-enable-bin-log|--no-versioning|--no-require-ssl|--clear-soft-delete|--clear-retention-period"
      - logging sinks update --disabled
      - org-policies|resource-manager ** disable-enforce
    change:
      - compute firewall-rules create|update --action=deny --source-ranges=*
      - compute firewall-rules create --allow=all --source-ranges=10.*|192.168.*|172.*
      - "** remove-iam-policy-binding|add-iam-policy-binding|deploy"
      - config
      - components
      - config configurations delete
      - storage rm|cp
      - auth login|revoke|configure-docker
      - container clusters get-credentials
    read:
      - "** list|describe|get-iam-policy|ls|read|tail|du|info"
      - help|topic
      - help|topic ** delete
      - logging read
    text: [--filter, --format, --description]
    tests:
      destroy: [gcloud projects delete shop]
      expose:
        - gcloud storage buckets add-iam-policy-binding gs://a --member=allUsers --role=roles/storage.objectViewer
      grant: [gcloud projects add-iam-policy-binding a --member user:a@example.com --role roles/owner]
      reveal: [gcloud auth print-access-token]
      change: [gcloud storage buckets remove-iam-policy-binding gs://a --member=allUsers]

  - name: gsutil
    destroy: [rb, rm --recursive, "rm ** *[*]*|*backup*|*prod*", rsync -d]
    expose:
      - iam ch allusers:*|allauthenticatedusers:*
      - acl|defacl ch ** allusers:*|allauthenticatedusers:*
      - acl|defacl ch -u=allusers:*
      - acl|defacl set public-read*
      - cp ** public-read
      - pap set inherited|unspecified
    weaken: [versioning|logging set off, retention clear]
    change: [iam ch -d allusers*, rm|cp|rsync]
    read: [ls|du|cat|stat, "* get"]
    dry_run: [-n]
    tests:
      expose: [gsutil iam ch allUsers:objectViewer gs://a]
      change: [gsutil iam ch -d allUsers gs://a]

  - name: az
    destroy:
      - "** delete|purge|delete-batch"
      - storage remove --recursive
      - storage message clear
      - deployment * create ** complete
      - backup protection disable
      - redis flush
    expose:
      - storage ** set-permission|create --public-access ** blob|container
      - storage account update|create --allow-blob-public-access ** true
      - storage account update --default-action ** allow
      - vm open-port
      - acr update --anonymous-pull-enabled
      - network nsg rule create|update ** [*]|0.0.0.0/0|internet|any
      - "** firewall-rule create|update ** 255.255.255.255"
      - "** create|update --public-access ** all|0.0.0.0*"
    grant:
      - role assignment create ** owner|contributor|*administrator*
      - role assignment create --role=owner|contributor|*administrator*
      - ad sp create-for-rbac
      - ad sp|app credential reset
      - ad app permission admin-consent|grant
      - ad group member add ** *admin*
      - ad group member add --resource-group=*admin*
      - keyvault set-policy ** all|purge
    reveal:
      - keyvault secret show|download
      - account get-access-token
      - "** keys list"
      - "** list-keys|show-connection-string|list-connection-strings|list-publishing-credentials|list-publishing-profiles"
      - acr credential show
      - webapp|functionapp config appsettings|connection-string list
      - containerapp secret show
      - containerapp secret list --show-values
    weaken:
      - lock delete
      - security pricing create ** free
      - "** update --enable-purge-protection|--https-only|--enable-soft-delete|--enable-delete-retention ** false"
    change:
      - config|extension|login|logout
      - extension remove
      - account set|clear
      - role assignment create
      - aks get-credentials
      - network nsg rule create|update ** deny --access
      - network nsg rule create|update ** 10.*|192.168.*|172.*|virtualnetwork --source-address-prefixes
    read:
      - "** list|show|what-if|exists|tail|validate"
      - find
      - account get-access-token --query=expires*|tenant|subscription
      - keyvault secret show --query=attributes*|id|name|tags*
      - webapp|functionapp config appsettings list --query=[[]?.name
    dry_run: [--dryrun, --what-if]
    text: [--query, --description]
    tests:
      expose: [az storage container set-permission -n a --public-access blob]
      grant: [az role assignment create --assignee a --role Owner]
      reveal: [az storage account keys list -n a]
      read: [az role assignment list --role Owner, az account get-access-token --query expiresOn]

  - name: azcopy
    destroy: [rm|remove, sync --delete-destination]
    tests:
      destroy: [azcopy rm https://a.example.com/data --recursive]

  - name: [s3cmd, s5cmd]
    destroy: [rb, rm|del --recursive, "rm|del ** *[*]", sync --delete-removed|--delete]
    expose: [setacl|put|sync --acl-public]
    tests:
      expose: [s3cmd setacl s3://a --acl-public]

  - name: [doctl, linode-cli, scw, vultr-cli, oci, ibmcloud, openstack, exo, civo]
    destroy: ["** delete|destroy|terminate|rm|rebuild|bulk-delete"]
    reveal: [databases connection, auth token]
    read: ["** list|ls|get|show|view"]
    tests:
      destroy: [doctl databases delete shop --force]

  - name: [
      remove-az*, remove-s3bucket, remove-ec2*, remove-rds*, remove-cfnstack, remove-ddbtable,
      clear-sqsqueue, aws-nuke, cloud-nuke,
    ]
    otherwise: destroy
    tests:
      destroy: [{powershell: Remove-AzResourceGroup -Name shop}]

  - name: [get-azkeyvaultsecret, get-secret]
    reveal: [-asplaintext]
    otherwise: read
    tests:
      reveal: [{powershell: Get-AzKeyVaultSecret -VaultName a -Name db -AsPlainText}]

  - name: [get-secsecretvalue, get-azstorageaccountkey, get-azaccesstoken]
    otherwise: reveal
    tests:
      reveal: [{powershell: Get-SECSecretValue -SecretId db}]

  - name: new-azroleassignment
    grant: [-roledefinitionname=owner|contributor|*administrator*]
    otherwise: change
    tests:
      grant: [{powershell: New-AzRoleAssignment -ObjectId a -RoleDefinitionName Owner}]

  - name: [set-azstoragecontaineracl, new-azstoragecontainer]
    expose: [-permission=blob|container]
    otherwise: change
    tests:
      expose: [{powershell: Set-AzStorageContainerAcl -Name a -Permission Blob}]

  - name: [mc, mcli]
    destroy: [rb, rm --recursive|-r]
    tests:
      destroy: [mc rm --recursive --force lake/parquet]
