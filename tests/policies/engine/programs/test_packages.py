import pytest

from policies.engine.calls import Call
from policies.engine.reading import read_effects

HOST = "mirror.example.com"
URL = f"https://{HOST}/x"


def packages(text, tool="Bash"):
    return read_effects(Call(tool, {"command": text}, "/app")).packages


@pytest.mark.parametrize(
    ("text", "ecosystem", "name", "version"),
    [
        ("npm i -D @acme/ui@^2", "npm", "@acme/ui", "^2"),
        ("npm i pad@npm:other@1", "npm", "other", "1"),
        ("pnpm --filter web add pad", "npm", "pad", ""),
        ("yarn workspace web add pad@1", "npm", "pad", "1"),
        ("bun add pad", "npm", "pad", ""),
        ("bun x pad@1 build", "npm", "pad", "1"),
        ("npx -y pad@1 --registry x --help", "npm", "pad", "1"),
        ("npx -p pad@1 other", "npm", "pad", "1"),
        ("pnpm dlx pad init", "npm", "pad", ""),
        ("python -m pip install -U 'Flask_Login[a]==0.6'", "pypi", "flask-login", "0.6"),
        ("uv pip install 'pad>=2'", "pypi", "pad", ">=2"),
        ("uv run --with pad app.py", "pypi", "pad", ""),
        ("uvx --from pad==1 other", "pypi", "pad", "1"),
        ("pipx run pad .", "pypi", "pad", ""),
        ("poetry add -G dev pad@^1", "pypi", "pad", "^1"),
        ("cargo +nightly install pad --version 1", "crates", "pad", "1"),
        ("cargo add -p app pad@1 -F a", "crates", "pad", "1"),
        ("gem install pad -v 1", "rubygems", "pad", "1"),
        ("go install example.com/pad@v1", "go", "example.com/pad", "v1"),
        ("composer require acme/pad:^1", "packagist", "acme/pad", "^1"),
        ("dotnet add app.csproj package Pad -v 1", "nuget", "Pad", "1"),
        ("conda install -n a pad=1", "conda", "pad", "1"),
        ("brew install --cask pad", "brew", "pad", ""),
        ("pwsh -c 'Install-Module Pad -RequiredVersion 1'", "powershell", "Pad", "1"),
        ("npm ci", "npm", "", ""),
        ("yarn --frozen-lockfile", "npm", "", ""),
        ("pip install -r requirements.txt", "pypi", "", ""),
        ("uv sync", "pypi", "", ""),
    ],
)
def test_a_package_comes_from_the_public_registry_by_default(text, ecosystem, name, version):
    (package,) = packages(text)
    assert (package.ecosystem, package.name, package.version) == (ecosystem, name, version)
    assert ecosystem in package.source
    assert "." in package.source


@pytest.mark.parametrize(
    "text",
    [
        f"npm i pad --registry={URL}",
        f"npm i @acme/pad --@acme:registry={URL}",
        f"NPM_CONFIG_REGISTRY={URL} npx pad",
        f"npm config set registry {URL} && pnpm i",
        f"npm config set @acme:registry={URL}; npm i @acme/pad",
        f"echo registry={URL} > .npmrc; npm ci",
        f"npm i pad@git+ssh://git@{HOST}/a.git#v1",
        f"yarn add {URL}/pad.tgz",
        f"pip install -i {URL} -r requirements.txt",
        f"export PIP_INDEX_URL={URL}; pip install pad",
        f"pip config set global.index-url {URL}; pip install pad",
        f"pip install 'pad @ git+{URL}.git@v1'",
        f"pip install -e git+{URL}.git#egg=pad",
        f"uv add --default-index {URL} pad",
        f"poetry source add own {URL} && poetry add --source own pad",
        f"cargo install --git {URL} pad",
        f"CARGO_REGISTRIES_OWN_INDEX=sparse+{URL} cargo add pad --registry own",
        f"gem install pad --clear-sources --source {URL}",
        f"GOPROXY={URL},direct go get example.com/pad",
        f"go env -w GOPROXY={URL} && go mod download",
        f"dotnet add package Pad --source {URL}",
        f"conda install --override-channels -c {URL} pad",
        f"pwsh -c 'Register-PSRepository -Name Own -SourceLocation {URL}; "
        "Install-Module Pad -Repository Own'",
    ],
)
def test_the_source_is_found_however_it_is_given(text):
    assert [package.source for package in packages(text)] == [HOST]


def test_a_package_may_come_from_any_index_that_is_searched():
    sources = [package.source for package in packages(f"pip install pad --extra-index-url {URL}")]
    assert sources == [packages("pip install pad")[0].source, HOST]


def test_a_scopes_registry_serves_only_that_scope():
    own, other = packages(f"npm config set @acme:registry {URL}; npm i @acme/a b")
    assert own.source == HOST != other.source


def test_an_address_can_hold_a_name_and_a_revision():
    (package,) = packages(f"pip install git+ssh://git@{HOST}/a/b.git@v1#egg=pad")
    assert (package.name, package.version, package.source) == ("pad", "v1", HOST)


@pytest.mark.parametrize("text", ["pip install -e .", "npm i ../pad", "apt-get install -y pad=1"])
def test_local_files_and_the_systems_mirrors_have_no_host(text):
    assert [package.source for package in packages(text)] == [""]


@pytest.mark.parametrize(
    "text",
    [
        "npm run install",
        "npm uninstall pad",
        "npm i --help",
        "npx --no-install pad",
        "yarn test",
        "yarn --version",
        "uv run pytest",
        "go run ./cmd/app",
        "bundle exec rake",
        f"npm config set registry {URL}",
    ],
)
def test_other_commands_fetch_nothing(text):
    assert packages(text) == []
