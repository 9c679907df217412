"""Flag syntax of cloud, cluster, database-admin, package and system tools.

A row lists the flags that take a value, which could otherwise be taken for a subcommand, and the
spellings of the flags that rules name.
"""

from policies.engine.programs.syntax import Syntax

_HELP = "-h|--help"

#: Each key is a list of program names, separated by spaces.
SYNTAX: dict[str, Syntax] = {
    "terraform tofu terragrunt": Syntax(
        "-chdir= -var= -var-file= -target= -replace= -out= -state= -parallelism= -lock-timeout= "
        "-backend-config= -working-dir= -terragrunt-working-dir= -h|-help",
        single_dash=True,
    ),
    "pulumi": Syntax(
        f"{_HELP} -s|--stack= -C|--cwd= -t|--target= -m|--message= --color= -y|--yes -f|--force",
        {"down|dn|destroy": Syntax(), "update|up": Syntax()},
    ),
    "cdk cdktf sam serverless sls sst": Syntax(
        f"{_HELP} --profile= -a|--app= -c|--context= -r|--region= -s|--stage= --stack-name="
    ),
    "aws": Syntax(
        "--profile= --region= --output= --endpoint-url= --query= --color= --ca-bundle= "
        "--cli-read-timeout= --cli-connect-timeout= --cli-binary-format= --exclude= --include= "
        "--acl= --storage-class= --bucket= --key= --name= --dryrun|--dry-run"
    ),
    "gcloud": Syntax(
        f"{_HELP} --project= --account= --configuration= --zone= --region= --location= --format= "
        "--filter= --verbosity= --billing-project= --impersonate-service-account= --command= "
        "--instance= --message= -q|--quiet -R|-r|--recursive"
    ),
    "gsutil": Syntax("-o= -h= -u= -i= -R|-r|--recursive", {"rsync": Syntax("-n|--dry-run")}),
    "bq": Syntax("-project_id= -location= -dataset_id= -format=", single_dash=True),
    "az": Syntax(
        f"{_HELP} --subscription= -g|--resource-group= -n|--name= -o|--output= --query= "
        "-l|--location= --ids= -y|--yes"
    ),
    "doctl hcloud linode-cli scw eksctl kops": Syntax(
        f"{_HELP} --context= -t|--access-token= -o|--output= --name= --region= --profile="
    ),
    "heroku fly flyctl": Syntax(f"{_HELP} -a|--app= -r|--remote= -c|--confirm= --config="),
    "vercel netlify wrangler firebase supabase railway": Syntax(
        f"{_HELP} -t|--token= -S|--scope= --cwd= -c|--config= -e|--env= -P|--project= --workdir= "
        "--db-url="
    ),
    "swift": Syntax(
        "-A= -U= -K= -V= --os-auth-url= --os-username= --os-password= --os-project-name= "
        "--os-region-name= --os-storage-url= --os-auth-token=",
        {"post": Syntax("-r|--read-acl=")},
    ),
    "rclone": Syntax(f"{_HELP} -n|--dry-run --config= --include= --exclude= --transfers="),
    "gh glab": Syntax(
        f"{_HELP} -R|--repo= -X|--method= -H|--header= -f|--raw-field= -F|--field= -q|--jq= "
        "-t|--title= -b|--body= --body-file= --input= --hostname= --visibility= -y|--yes"
    ),
    "helm": Syntax(
        f"{_HELP} -n|--namespace= --kube-context= --kubeconfig= -f|--values= --set= --version= "
        "--timeout= --dry-run=?",
        {"del|delete|un|uninstall": Syntax()},
    ),
    "argocd flux velero": Syntax(f"{_HELP} -n|--namespace= --server= --context= --kubeconfig="),
    "vault": Syntax("-address= -namespace= -mount= -versions= -field= -h|-help", single_dash=True),
    "hdfs hadoop dscl sysadminctl manage-bde": Syntax(single_dash=True),
    "dropdb dropuser pg_restore": Syntax(
        "-h|--host= -p|--port= -U|--username= -d|--dbname= -f|--file= -c|--clean"
    ),
    "mysqladmin mariadb-admin": Syntax(
        "-h|--host= -P|--port= -u|--user= -p|--password=? -S|--socket= -f|--force"
    ),
    "prisma": Syntax(f"{_HELP} --schema= --config= -n|--name= -f|--force"),
    "alembic": Syntax(f"{_HELP} -c|--config= -n|--name= -x= -m|--message="),
    "npm": Syntax(
        f"{_HELP} -w|--workspace= -C|--prefix= --registry= --tag= --access= --otp= --loglevel= "
        "--userconfig= --cache= -g|--global -f|--force -D|--save-dev -y|--yes",
        {
            "i|add|install": Syntax(),
            "rm|remove|un|uninstall": Syntax(),
            "run-script|run": Syntax(),
            "t|test": Syntax(),
            "pub|publish": Syntax(),
        },
    ),
    "pnpm": Syntax(
        f"{_HELP} -F|--filter= -C|--dir= --registry= --tag= --access= --otp= -r|--recursive "
        "-g|--global -D|--save-dev",
        {"i|install": Syntax(), "t|test": Syntax()},
    ),
    "yarn": Syntax(f"{_HELP} --cwd= --registry= --tag= --access= --otp= --new-version="),
    "cargo": Syntax(
        f"{_HELP} -p|--package= --manifest-path= --registry= --token= --config= -Z= -n|--dry-run"
    ),
    "uv poetry hatch pdm flit twine": Syntax(
        f"{_HELP} -C|--directory= --project= -r|--repository= --repository-url= --index= "
        "-u|--username= --token= --with= --python="
    ),
    "mvn mvnw": Syntax("-f|--file= -pl|--projects= -P= -D= -s|--settings= -T="),
    "gradle gradlew": Syntax("-p|--project-dir= -x|--exclude-task= -P= -D= -m|--dry-run"),
    "apt apt-get dnf yum": Syntax(
        f"{_HELP} -o|--option= -t= -y|--yes -s|--simulate|--just-print|--dry-run"
    ),
    "systemctl": Syntax(f"{_HELP} -H|--host= -M|--machine= -t|--type= -p|--property= -s|--signal="),
    "kill": Syntax("-n|-s|--signal= -l|--list -9|-SIGKILL|-KILL -15|-SIGTERM|-TERM"),
    "pkill killall": Syntax("-U|-u|--euid|--user= --signal= -f|--full"),
    "crontab": Syntax("-u= -l -r -e -i"),
    "iptables ip6tables": Syntax("-t|--table= -F|--flush -X|--delete-chain -P|--policy"),
    "wipefs": Syntax(f"{_HELP} -a|--all -o|--offset= -n|--no-act|--dry-run -t|--types="),
    "fdisk sfdisk gdisk parted": Syntax(f"{_HELP} -l|--list -d|--dump -s|--script -a|--align="),
    "sgdisk": Syntax("-Z|--zap-all -z|--zap -o|--clear -d|--delete="),
    "zfs zpool": Syntax("-n|--dry-run -o="),
}
