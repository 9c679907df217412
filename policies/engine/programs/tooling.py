"""Flag syntax of cloud, cluster, database-admin, package and system tools."""

from policies.engine.programs.syntax import Syntax

#: Keyed by program names, apart by spaces.
SYNTAX: dict[str, Syntax] = {
    "terraform tofu": Syntax(
        "-chdir= -var= -var-file= -target= -out=",
        {"workspace": Syntax(subcommands={"delete": Syntax("-force")})},
        single_dash=True,
    ),
}
