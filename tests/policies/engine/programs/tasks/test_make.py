import pytest

from tests.support.sessions import PROJECT
from tests.support.tasks import as_saved, said, steps

FILES = {
    "Makefile": """\
ENV ?= dev
APP = shop-$(ENV)  # a comment
FLAGS := -a
FLAGS += -b
SOURCES = a.c b.c
export REGION = eu
include mk/*.mk
-include .env

ifeq ($(ENV),prod)
HOST = db.example.com
else ifeq "$(ENV)" "qa"
HOST = qa
else
HOST = localhost
endif

define twice
step $(1)
step $(1) again
endef

.PHONY: all build
all: build lint ## Everything
build: prepare | folders
\t@step build $@ $<

\t-step $(FLAGS) \\
\t  ${SOURCES:.c=.o}
lint: prepare ; step lint
prepare folders:
\tstep $@
connect:
\tstep $(APP) $(HOST) $$REGION
again:
\t$(MAKE) connect
\t$(MAKE) -C web
ship: ENV = prod
ship: connect
guarded:
ifdef FORCE
\tstep forced
else
\tstep gentle $(if $(NAME),$(NAME),nobody)
endif
drop-%:
\tstep drop $*
macro:
\t$(call twice,x)
each:
\t$(foreach n,$(basename x) 2,step $(n);)
shells:
\tcd web; X=1
\tstep $$PWD $$X $(UNSET) $(shell echo hi)
loop: loop
\t$(MAKE) loop
\t+step loop
""",
    "mk/db.mk": "seed:\n\tstep seed $(APP)\n",
    "web/Makefile": ".DEFAULT_GOAL := b\na:\n\tstep a\nb:\n\tstep web $(CURDIR)\n",
    "one.mk": ".ONESHELL:\nx:\n\tA=1\n\tstep $$A\n",
}
BUILD = "prepare, folders, build build prepare, -a -b a.o b.o"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("make seed", "seed shop-dev"),
        ("make", "seed shop-dev"),
        ("make all", f"{BUILD}, lint"),
        ("make -j 4 build", BUILD),
        ("make connect", "shop-dev localhost eu"),
        ("make connect ENV=prod", "shop-prod db.example.com eu"),
        ("ENV=qa make connect", "shop-qa qa eu"),
        ("APP=x make connect", "shop-dev localhost eu"),
        ("APP=x make -e connect", "x localhost eu"),
        ("make again APP=x", f"x localhost eu, web {PROJECT}/web"),
        ("make ship", "shop-prod localhost eu"),
        ("make guarded", "gentle nobody"),
        ("make guarded NAME=sam", "gentle sam"),
        ("make guarded FORCE=1", "forced"),
        ("make guarded FORCE=$X", "forced, gentle nobody"),
        ("make drop-users", "drop users"),
        ("make macro", "x, x again"),
        ("make each", "?, 2"),
        ("make shells", f"{PROJECT} ? ? hi"),
        ("make loop", "loop"),
        ("cd web && make a", "a"),
        ("make --directory=web a", "a"),
        ("make -f one.mk", "1"),
        ("make -n build", ""),
        ("make -n loop", "loop"),
        ("make missing", ""),
        ("make -C elsewhere build", ""),
        ("ssh host make build", ""),
    ],
)
def test_what_make_runs(command, expected):
    for files in as_saved(FILES):
        assert said(command, files) == expected


def test_commands_carry_their_file_and_line():
    origins = [str(each.origin) for each in steps("make build seed", FILES)]
    assert origins == [*(f"Makefile, line {n}" for n in (32, 32, 26, 28)), "mk/db.mk, line 2"]


def test_a_later_recipe_replaces_an_earlier_one():
    assert said("make a", {"Makefile": "a:\n\tstep old\na:\n\tstep new\n"}) == "new"


def test_a_piece_of_a_makefile_has_no_default_goal_and_no_line_numbers():
    files = {"Makefile": "\tstep stray\n\nwipe:\n\tstep $(DB)\n"}
    assert said("make", files, partial=True) == ""
    assert [str(each.origin) for each in steps("make wipe", files, partial=True)] == ["Makefile"]


def test_a_makefile_written_in_the_same_call():
    assert said("printf 'a:\\n\\tstep a\\n' > Makefile && make", {}) == "a"
    assert said("cat >> Makefile <<'E'\nb:\n\tstep b\nE\nmake b; make", {}) == "b"
