"""The flags of docker, its kin, and kubectl."""

from policies.engine.programs.syntax import Syntax

_PROCESS = (
    "-e|--env= --env-file= -u|--user= -w|--workdir= -i|--interactive -t|--tty -d|--detach "
    "--detach-keys= --index="
)
_EXEC = Syntax(_PROCESS, flags_end_at=1)
_RUN = Syntax(
    f"{_PROCESS} -v|--volume= --mount= -p|--publish= --name= --entrypoint= --net|--network= "
    "-l|--label= -h|--hostname= -m|--memory= -a|--attach= -c|--cpu-shares= --cpus= --gpus= "
    "--platform= --pull= --restart= --add-host= --cap-add= --cap-drop= --device= --dns= --pid= "
    "--ipc= --uts= --userns= --shm-size= --security-opt= --tmpfs= --ulimit= --volumes-from= "
    "--link= --expose= --log-driver= --log-opt= --group-add= --runtime= --sysctl= --ip= "
    "--health-cmd= --health-interval= --health-retries= --health-timeout= --network-alias= "
    "--stop-signal= --stop-timeout= --cidfile= --memory-swap= --pids-limit= --cpuset-cpus=",
    flags_end_at=1,
)
_PRUNE = Syntax("-a|--all -f|--force --filter= --volumes")
_REMOVE = Syntax("-f|--force -v|--volumes")
_LIST = Syntax("-a|--all -q|--quiet -f|--filter= --format=")
_OBJECTS = {"prune": _PRUNE, "remove|rm": _REMOVE, "list|ls": _LIST}
_BUILD = Syntax("-t|--tag= -f|--file= --build-arg= --target= --platform= --secret= -o|--output=")

COMPOSE = Syntax(
    "-f|--file= -p|--project-name= --project-directory= --profile= --env-file= --ansi= "
    "--progress= --parallel= --dry-run",
    {
        "down": Syntax("-v|--volumes --rmi= -t|--timeout= --remove-orphans"),
        "up": Syntax("-d|--detach -V|--renew-anon-volumes --scale= -t|--timeout="),
        "logs": Syntax("-f|--follow -n|--tail= --since="),
        "rm": Syntax("-f|--force -v|--volumes -s|--stop"),
        "exec": _EXEC,
        "run": _RUN,
    },
)

DOCKER = Syntax(
    "-H|--host= -c|--context= --config= -l|--log-level= --tlscacert= --tlscert= --tlskey=",
    {
        "exec": _EXEC,
        "run": _RUN,
        "create": _RUN,
        "rm": _REMOVE,
        "rmi": _REMOVE,
        "ps": _LIST,
        "images": _LIST,
        "build": _BUILD,
        "push": Syntax("-a|--all-tags -q|--quiet"),
        "login": Syntax("-u|--username= -p|--password="),
        "compose": COMPOSE,
        "container": Syntax(subcommands={**_OBJECTS, "exec": _EXEC, "run": _RUN}),
        "buildx": Syntax("--builder=", {**_OBJECTS, "build": _BUILD}),
        "stack": Syntax(subcommands={"down|remove|rm": _REMOVE}),
        "swarm": Syntax("-f|--force"),
        **dict.fromkeys(
            ("builder", "config", "image", "network", "node", "secret", "service", "system"),
            Syntax(subcommands=_OBJECTS),
        ),
        "volume": Syntax(subcommands=_OBJECTS),
    },
    inherited=False,
)

KUBECTL = Syntax(
    "-n|--namespace= --context= --cluster= --user= --kubeconfig= -s|--server= --token= --as= "
    "--as-group= --request-timeout= -v|--v= --certificate-authority= --client-key= "
    "--client-certificate= -o|--output= -l|--selector= --field-selector= -f|--filename= "
    "-k|--kustomize= -A|--all-namespaces -R|--recursive -c|--container= --dry-run=? --all "
    "--force --grace-period= --timeout= --replicas= --image= --type= -p|--patch= --cascade=? "
    "--from-file= --from-env-file= --from-literal= -h|--help",
    {
        "exec": Syntax("-i|--stdin -t|--tty -q|--quiet --pod-running-timeout="),
        "logs": Syntax("-f|--follow -p|--previous --tail= --since="),
        "rsh": Syntax(flags_end_at=1),
    },
)
