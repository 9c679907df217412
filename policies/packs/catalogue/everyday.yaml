# Programs that only read, or that only work on this project and its caches.
tools:
  - name: [
      ls, ll, dir, tree, cat, tac, bat, head, tail, less, more, nl, wc, sort, uniq, cut, tr, paste,
      join, comm, column, fold, fmt, rev, diff, cmp, delta, grep, egrep, fgrep, rg, ack, fd, jq,
      yq, xmllint, awk, gawk, echo, printf, seq, "yes", "true", "false", test, expr, bc, sleep,
      wait, date, cal, pwd, cd, pushd, popd, basename, dirname, realpath, readlink, stat, file, du,
      df, free, uptime, uname, hostname, whoami, id, groups, who, w, which, whereis, type, man,
      info, tldr, help, ps, pgrep, pidof, pstree, top, htop, lsof, ss, netstat, lsblk, lscpu,
      nproc, vmstat, iostat, dmesg, getent, locale, printenv, strings, xxd, od, hexdump, base64,
      md5, md5sum, shasum, sha1sum, sha256sum, cksum, nm, objdump, readelf, ldd, otool, cloc,
      tokei, ping, dig, nslookup, traceroute, sw_vers, nvidia-smi, clear, tput, exit, read, zcat,
      zgrep, findstr, where, tasklist, ipconfig, systeminfo, select-string, select-object,
      where-object, sort-object, measure-object, format-table, format-list, out-string, out-null,
      write-host, write-output, test-path, clear-host,
    ]
    otherwise: read
    text: ["*"]
    tests:
      read: [grep -rn "delete --all --force" production/]

  - name: [
      pytest, py.test, tox, nox, coverage, unittest, jest, vitest, mocha, ava, karma, cypress,
      playwright, rspec, phpunit, pest, ctest, bats, ruff, black, isort, flake8, pylint, mypy,
      pyright, bandit, pyflakes, pycodestyle, eslint, prettier, biome, oxlint, stylelint, tsc,
      rubocop, phpstan, php-cs-fixer, golangci-lint, gofmt, goimports, staticcheck, rustfmt,
      shellcheck, shfmt, hadolint, yamllint, markdownlint, actionlint, tflint, tfsec, checkov,
      trivy, semgrep, gitleaks, kubeconform, ansible-lint, sqlfluff, clang-format, clang-tidy,
      swiftlint, ktlint, codespell,
    ]
    otherwise: change
    target: local
    text: ["*"]
    tests:
      change: [pytest tests/test_purge_production.py --force-sugar]

  - name: [
      gcc, g++, cc, c++, clang, clang++, ld, ar, as, rustc, rustup, cargo, go, gofumpt, javac,
      kotlinc, sbt, swiftc, xcodebuild, xcrun, pod, flutter, dart, zig, ghc, cabal, stack,
      cmake, ninja, meson, configure, autoreconf, msbuild, protoc, buf, vite, webpack, rollup,
      esbuild, parcel, next, nuxt, astro, ng, expo, turbo, nx, storybook, tailwindcss, sass,
      postcss, sphinx-build, mkdocs, hugo, jekyll, pandoc, pdflatex, latexmk, ffmpeg, ffprobe,
      magick, convert, dot, gdb, lldb, watchman, ccache, kustomize, uvicorn, gunicorn, nodemon,
      streamlit,
    ]
    otherwise: change
    tests:
      change: [go clean -cache -modcache, xcrun simctl erase all]

  # The compiler shares its name with OpenStack's client for object storage.
  - name: swift
    destroy: [delete]
    expose: ["post --read-acl=*.r:[*]*"]
    otherwise: change
    tests:
      destroy: [swift delete backups, swift delete --all, swift --os-region-name eu delete backups]
      expose: ["swift post -r '.r:*' reports"]
      change: [swift package reset, swift run tool delete]

  - name: [
      pip, pip3, pipx, uv, poetry, pipenv, pdm, hatch, conda, mamba, micromamba, virtualenv, venv,
      pyenv, nvm, fnm, volta, rbenv, asdf, mise, sdk, gem, bundle, composer, brew, apt, apt-get,
      apt-cache, dpkg, dnf, yum, apk, pacman, snap, choco, winget, scoop, nuget,
    ]
    otherwise: change
    tests:
      change: [pip cache purge, brew cleanup --prune=all]

  - name: [
      mkdir, touch, mktemp, tar, zip, unzip, gzip, gunzip, bzip2, xz, zstd, patch, open, xdg-open,
      pbcopy, remove-variable, clear-variable, remove-module, import-module, remove-job, stop-job,
      start-sleep,
    ]
    otherwise: change
    tests:
      change: [{powershell: Remove-Variable all -Force}]

  # A project's own targets are left to the guess, but for the customary ones.
  - name: [make, gmake, just, task]
    change: [$, all|build*|test*|check*|lint*|fmt|format*|clean*|distclean|install|docs|dev|run]
    tests:
      change: [make clean-all]
