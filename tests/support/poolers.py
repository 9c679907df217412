"""PgBouncer in transaction mode, as managed databases put in front of PostgreSQL."""

import contextlib
import socket

from tests.support.programs import NOBODY, Server, find_program

CONFIG = """
[databases]
* = host=127.0.0.1 port={postgres}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = users.txt
pool_mode = transaction
default_pool_size = {pool_size}
max_client_conn = 500
server_login_retry = 1
"""


class PgBouncer(Server):
    identity = NOBODY

    def __init__(self, postgres, pool_size=10):
        super().__init__()
        self.postgres, self.pool_size = postgres, pool_size

    def url(self, name="postgres"):
        return f"postgresql://hookgate@127.0.0.1:{self.port}/{name}"

    def command(self):
        self.folder.chmod(0o755)
        given = {"postgres": self.postgres.port, "port": self.port, "pool_size": self.pool_size}
        (self.folder / "pgbouncer.ini").write_text(CONFIG.format(**given))
        (self.folder / "users.txt").write_text('"hookgate" ""\n')
        return [find_program("pgbouncer"), "pgbouncer.ini"]

    def answers(self):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False
