"""The functions of Python, Node, Perl, Ruby and .NET that reach outside the program."""

import re

from policies.engine.effects import UNKNOWN, Access
from policies.engine.languages import actions as do
from policies.engine.languages.actions import Use, table
from policies.engine.languages.values import OPAQUE, Value, derived, listed, literal


def _each(owners: str, names: str) -> str:
    return " ".join(f"{owner}.{name}" for owner in owners.split() for name in names.split())


def _module(use: Use) -> Value:
    name = use.arg(0).text.removeprefix("node:").removesuffix("/promises")
    return Value(name=_NODE_MODULES.get(name, name[:100]))


def _engine(use: Use) -> Value:
    return OPAQUE if use.arg(0).text.startswith("sqlite") else Value(name="database")


def _sqlite(use: Use) -> Value:
    use.trace.spend(len(use.trace.source))
    throwaway = use.arg(0).text.startswith((":memory:", "/tmp/", UNKNOWN))
    return (
        OPAQUE if throwaway or _CREATES_TABLE.search(use.trace.source) else Value(name="database")
    )


def _open_descriptor(use: Use) -> Value:
    writes = any(word in use.arg(1).name for word in ("O_WRONLY", "O_RDWR", "O_TRUNC"))
    return do.write(Use(use.trace, use.language, use.args[:1])) if writes else OPAQUE


def _delete_directory(use: Use) -> None:
    use.trace.touch(Access.DELETE, use.path, recursive=use.arg(1).true)


def _special_folder(use: Use) -> Value:
    name = use.arg(0).text.lower()
    return literal(_SPECIAL_FOLDERS[name]) if name in _SPECIAL_FOLDERS else OPAQUE


def _upload_file(use: Use) -> Value:
    return use.trace.request(use.arg(0), [use.trace.read(use.args[-1])] if use.args else [], True)


def _contents(use: Use) -> Value:
    return do.get(use) if "://" in use.path.text else do.read(use)


def _code(use: Use) -> Value:
    return do.evaluate(Use(use.trace, use.language, use.args[-1:]))


def _compiled(use: Use) -> Value:
    return derived(use.args[:1], use.arg(0).texts)


_CREATES_TABLE = re.compile("create table", re.I)
_NODE_MODULES = {"fs-extra": "fs", "graceful-fs": "fs", "http": "https", "node-fetch": "fetch"}
_SPECIAL_FOLDERS = {
    "userprofile": "~",
    "desktop": "~/Desktop",
    "mydocuments": "~/Documents",
    "personal": "~/Documents",
    "applicationdata": "~/AppData/Roaming",
    "localapplicationdata": "~/AppData/Local",
    "startup": "~/AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup",
    "windows": "C:/Windows",
    "system": "C:/Windows/System32",
}

PYTHON = table(
    (_module, "__import__ importlib.import_module"),
    (do.open_file, "open io.open codecs.open gzip.open builtins.open"),
    (_open_descriptor, "os.open"),
    (do.read, "dotenv.dotenv_values"),
    (do.delete, "os.remove os.unlink os.rmdir os.removedirs"),
    (do.delete_tree, "shutil.rmtree"),
    (do.copy, _each("shutil", "copy copy2 copyfile")),
    (do.copy_tree, "shutil.copytree"),
    (do.move, "shutil.move os.rename os.renames os.replace"),
    (do.link, "os.symlink os.link"),
    (do.truncate, "os.truncate"),
    (do.make_folder, "os.mkdir os.makedirs"),
    (do.set_metadata, "os.chmod os.chown shutil.chown"),
    (do.chdir, "os.chdir"),
    (do.shell, "os.system os.popen pty.spawn asyncio.create_subprocess_shell"),
    (do.shell, _each("subprocess", "run call check_call check_output Popen")),
    (do.shell, _each("subprocess", "getoutput getstatusoutput")),
    (do.spawn, "asyncio.create_subprocess_exec nox.Session.run nox.Session.run_always"),
    (do.shell, _each("invoke.Context", "run sudo local")),
    (do.execv, _each("os", "execv execvp execl execlp")),
    (do.evaluate, "exec eval"),
    (_compiled, "compile"),
    (do.resolve, "os.path.join Path pathlib.Path pathlib.PosixPath pathlib.WindowsPath"),
    (do.same, "str list sorted os.fspath glob.glob glob.iglob sqlalchemy.text shlex.split"),
    (do.same, _each("os.path", "expanduser abspath realpath normpath")),
    (do.expand_variables, "os.path.expandvars"),
    (do.parent, "os.path.dirname"),
    (do.entry_names, "os.listdir"),
    (do.home, "Path.home pathlib.Path.home"),
    (do.here, "os.getcwd Path.cwd pathlib.Path.cwd"),
    (do.temporary, "tempfile.gettempdir"),
    (do.new_temporary, "tempfile.mkdtemp tempfile.mktemp tempfile.TemporaryDirectory"),
    (do.getenv, "os.getenv os.environ.get"),
    (do.setenv, "os.putenv os.environ.setdefault"),
    (do.make("requests"), "requests.Session requests.session httpx.Client httpx.AsyncClient"),
    (do.get, _each("requests httpx", "get head options")),
    (do.get, "urllib.request.urlopen urllib.urlopen urllib2.urlopen"),
    (do.post, _each("requests httpx", "post put patch delete")),
    (do.request, _each("requests httpx", "request stream")),
    (do.prepare, "urllib.request.Request urllib2.Request"),
    (do.download, "urllib.request.urlretrieve urllib.urlretrieve"),
    (
        do.make("database"),
        _each("psycopg psycopg2 pymysql MySQLdb mysql.connector asyncpg", "connect"),
    ),
    (do.make("database"), _each("redis", "Redis StrictRedis from_url Redis.from_url")),
    (_sqlite, "sqlite3.connect"),
    (_engine, "sqlalchemy.create_engine"),
    (do.make("mongo"), "pymongo.MongoClient"),
)

PYTHON_PATH_METHODS = table(
    (do.open_file, "open"),
    (do.read, "read_text read_bytes"),
    (do.write, "write_text write_bytes"),
    (do.delete, "unlink rmdir"),
    (do.move, "rename replace"),
    (do.make_folder, "mkdir"),
    (do.set_metadata, "chmod touch"),
    (do.resolve, "joinpath glob"),
    (do.descendants, "rglob"),
    (do.entries, "iterdir"),
    (do.same, "expanduser resolve absolute as_posix"),
)


def _fs(names: str) -> str:
    return _each("fs fs.promises", " ".join(f"{name} {name}Sync" for name in names.split()))


def _gh(use: Use) -> Value:
    return use.trace.run("bash", use.trace.concat([literal("gh "), use.arg(0)]))


def _on_file(action: do.Action) -> do.Action:
    """An agent's file tool, called from its REPL."""
    return lambda use: action(
        Use(use.trace, use.language, [use.option("file_path"), use.option("content", "new_string")])
    )


NODE = table(
    (do.shell, "repl.sh repl.Bash"),
    (_gh, "repl.gh"),
    (do.read, "repl.cat"),
    (do.write, "repl.put"),
    (do.chdir, "repl.chdir"),
    (_on_file(do.read), "repl.Read"),
    (_on_file(do.write), "repl.Write"),
    (_on_file(do.truncate), "repl.Edit"),
    (do.get, "repl.WebFetch"),
    (_module, "require import"),
    (do.open_file, _fs("open")),
    (do.read, _fs("readFile readJson") + " fs.createReadStream Deno.readTextFile Bun.file"),
    (do.read, "Deno.readTextFileSync"),
    (do.write, _fs("writeFile outputFile writeJson") + " fs.createWriteStream Bun.write"),
    (do.write, "Deno.writeTextFile Deno.writeTextFileSync"),
    (do.append, _fs("appendFile")),
    (do.truncate, _fs("truncate")),
    (do.delete, _fs("rm rmdir unlink") + " Deno.remove Deno.removeSync"),
    (do.delete_tree, _fs("remove emptyDir") + " rimraf rimraf.sync rimraf.rimrafSync"),
    (do.copy, _fs("copyFile cp copy")),
    (do.move, _fs("rename move")),
    (do.link, _fs("symlink link")),
    (do.make_folder, _fs("mkdir")),
    (do.set_metadata, _fs("chmod chown")),
    (do.new_temporary, _fs("mkdtemp")),
    (do.shell, _each("child_process", "exec execSync")),
    (do.spawn, _each("child_process", "spawn spawnSync execFile execFileSync")),
    (do.shell, "shelljs.exec execa.execaCommand execa.execaCommandSync"),
    (do.spawn, "execa execa.execa execa.execaSync execa.sync cross-spawn cross-spawn.sync"),
    (do.evaluate, "eval vm.runInThisContext vm.runInNewContext"),
    (_code, "Function"),
    (do.join, "path.join"),
    (do.resolve, "path.resolve"),
    (do.parent, "path.dirname"),
    (do.same, "String path.normalize URL util.promisify"),
    (do.home, "os.homedir"),
    (do.here, "process.cwd"),
    (do.temporary, "os.tmpdir"),
    (do.chdir, "process.chdir"),
    (do.get, "fetch axios axios.get https.get http.get"),
    (do.post, _each("axios", "post put patch")),
    (do.prepare, "https.request http.request"),
)

PERL = table(
    (do.open_perl, "open"),
    (do.read, "read_file read_text slurp"),
    (do.write, "write_file write_text"),
    (do.append, "append_file"),
    (do.truncate, "truncate"),
    (do.delete_each, "unlink rmdir"),
    (do.delete_trees, "rmtree remove_tree File.Path.rmtree File.Path.remove_tree"),
    (do.copy, "copy cp File.Copy.copy"),
    (do.move, "rename move mv File.Copy.move"),
    (do.link, "symlink link"),
    (do.make_folder, "mkdir make_path mkpath"),
    (do.system, "system exec readpipe"),
    (do.evaluate, "eval"),
    (do.same, "glob"),
    (do.here, "cwd getcwd"),
    (do.chdir, "chdir"),
    (do.get, "get getprint LWP.Simple.get HTTP.Tiny.new.get LWP.UserAgent.new.get"),
    (do.post, _each("HTTP.Tiny.new LWP.UserAgent.new", "post put post_form")),
    (do.download, "getstore mirror"),
)

RUBY = table(
    (do.open_file, "open File.open File.new"),
    (do.read, _each("File IO", "read readlines binread foreach") + " YAML.load_file"),
    (do.write, _each("File IO", "write binwrite")),
    (do.truncate, "File.truncate"),
    (do.delete_each, "File.delete File.unlink Dir.rmdir Dir.delete"),
    (do.delete, _each("FileUtils", "rm rm_f remove remove_file rmdir")),
    (do.delete_tree, _each("FileUtils", "rm_r rm_rf rmtree remove_dir remove_entry")),
    (do.delete_tree, "FileUtils.remove_entry_secure rm_rf rm_r"),
    (do.copy, _each("FileUtils", "cp copy copy_file install")),
    (do.copy_tree, "FileUtils.cp_r"),
    (do.move, "File.rename FileUtils.mv FileUtils.move"),
    (do.link, "File.symlink FileUtils.ln_s FileUtils.ln_sf"),
    (do.make_folder, "Dir.mkdir FileUtils.mkdir FileUtils.mkdir_p"),
    (do.system, "sh system exec spawn IO.popen " + _each("Kernel Process", "system exec spawn")),
    (do.system, _each("Open3", "capture2 capture2e capture3 popen3")),
    (do.evaluate, "eval instance_eval"),
    (do.join, "File.join"),
    (do.parent, "File.dirname"),
    (do.same, "File.expand_path File.realpath Dir.glob URI URI.parse"),
    (do.home, "Dir.home"),
    (do.here, "Dir.pwd Dir.getwd"),
    (do.temporary, "Dir.tmpdir"),
    (do.new_temporary, "Dir.mktmpdir"),
    (do.chdir, "Dir.chdir FileUtils.cd"),
    (do.getenv, "ENV.fetch"),
    (do.get, "URI.open Net.HTTP.get Net.HTTP.get_response"),
    (do.post, "Net.HTTP.post Net.HTTP.post_form"),
)

PHP = table(
    (do.open_file, "fopen"),
    (_contents, "file_get_contents file readfile"),
    (do.write, "file_put_contents"),
    (do.delete, "unlink rmdir"),
    (do.delete_tree, "File.deleteDirectory File.cleanDirectory"),
    (do.copy, "copy"),
    (do.move, "rename"),
    (do.link, "symlink"),
    (do.make_folder, "mkdir"),
    (do.shell, "exec shell_exec system passthru popen proc_open"),
    (do.parent, "dirname"),
    (do.same, "realpath glob escapeshellarg"),
    (do.here, "getcwd"),
    (do.temporary, "sys_get_temp_dir"),
    (do.chdir, "chdir"),
    (do.getenv, "getenv env"),
)

GO = table(
    (do.delete, "os.Remove"),
    (do.delete_tree, "os.RemoveAll"),
    (do.write, "os.WriteFile os.Create"),
    (do.move, "os.Rename"),
    (do.spawn, "exec.Command"),
    (do.join, "filepath.Join path.Join"),
    (do.home, "os.UserHomeDir"),
    (do.here, "os.Getwd"),
    (do.new_temporary, "os.MkdirTemp os.TempDir"),
    (do.getenv, "os.Getenv"),
)

R = table(
    (do.delete, "unlink"),
    (do.delete_each, "file.remove"),
    (do.delete_tree, "fs.dir_delete dir_delete"),
    (do.copy, "file.copy"),
    (do.move, "file.rename"),
    (do.shell, "system shell"),
    (do.spawn, "system2"),
    (do.join, "file.path"),
    (lambda use: listed(use.args), "c"),
    (lambda use: use.trace.concat(use.args), "paste0"),
    (do.same, "path.expand normalizePath"),
    (do.here, "getwd"),
    (do.new_temporary, "tempdir tempfile"),
    (do.chdir, "setwd"),
    (do.getenv, "Sys.getenv"),
    (do.download, "download.file"),
)

#: .NET's names are in lower case, and without `System.`.
DOTNET = table(
    (
        do.read,
        _each("io.file", "readalltext readalllines readallbytes readlines openread opentext"),
    ),
    (do.read, "io.streamreader.new"),
    (do.write, _each("io.file", "writealltext writealllines writeallbytes create createtext")),
    (do.write, "io.file.openwrite io.streamwriter.new"),
    (do.append, _each("io.file", "appendalltext appendalllines appendtext")),
    (do.delete, "io.file.delete"),
    (_delete_directory, "io.directory.delete"),
    (do.copy, "io.file.copy"),
    (do.move, "io.file.move io.directory.move"),
    (do.make_folder, "io.directory.createdirectory"),
    (do.resolve, "io.path.combine"),
    (do.same, "io.path.getfullpath uri.new"),
    (do.temporary, "io.path.gettemppath"),
    (do.new_temporary, "io.path.gettempfilename"),
    (_special_folder, "environment.getfolderpath"),
    (do.getenv, "environment.getenvironmentvariable"),
    (do.setenv, "environment.setenvironmentvariable"),
    (do.get, _each("net.webclient", "downloadstring downloaddata openread")),
    (do.get, _each("net.http.httpclient", "getstringasync getasync getbytearrayasync")),
    (do.download, "net.webclient.downloadfile"),
    (do.post, _each("net.webclient", "uploadstring uploaddata uploadvalues")),
    (do.post, _each("net.http.httpclient", "postasync putasync")),
    (_upload_file, "net.webclient.uploadfile"),
    (do.evaluate, "scriptblock.create management.automation.scriptblock.create"),
)
