# Code hosts, and the registries that packages are published to.
tools:
  - name: [gh, glab]
    destroy:
      - repo delete|archive|transfer
      - release|secret|variable|issue|project|ssh-key|gpg-key delete|remove
      - repo sync --force
    expose:
      - repo edit --visibility=public
      - repo create --public --source|--push
      - api ** --raw-field=private=false|visibility=public
      - api ** --field=private=false|visibility=public
      - codespace ports visibility *:public
    grant:
      - api *collaborators/*|*memberships/*|*/teams/* --method=put
      - repo deploy-key add
      - ssh-key add
      - auth refresh ** *admin:*|*delete_repo*
    reveal: [auth token, auth status --show-token]
    weaken:
      - pr merge --admin
      - workflow disable
      - repo edit --enable-secret-scanning=false|--enable-secret-scanning-push-protection=false
    change:
      - pr|mr|issue|label|cache|run|workflow|release|repo|secret|variable|auth|extension|alias|config|gist|ci
    read: ["* list|view|status|diff|checks|watch|download", search|status|browse]
    target: always-unknown
    text: [--title, --body, --search, --jq, --notes, --description]
    tests:
      expose: [gh repo edit --visibility public, gh api -X PATCH repos/a/b -F private=false]
      grant: [gh api -X PUT repos/a/b/collaborators/bob -f permission=admin]
      reveal: [gh auth token]
      change: [gh pr close 12 --delete-branch, gh cache delete --all]

  # The `git` pack judges history and uncommitted work, as it knows which repositories are scratch.
  - name: git
    otherwise: change
    read:
      - status|log|diff|show|blame|grep|ls-files|ls-tree|ls-remote|rev-parse|rev-list|describe|shortlog|cat-file
    text: ["*"]

  - name: [npm, pnpm, yarn, bun]
    send: [publish, npm publish]
    destroy: [unpublish]
    expose: [access public, access set status=public]
    grant: [owner add, token create, access grant]
    reveal: [config get *_authtoken*]
    weaken: [profile disable-2fa, access set mfa=none]
    change:
      - install|i|ci|add|remove|rm|uninstall|update|upgrade|prune|dedupe|cache|store|pm|audit|link|unlink|rebuild|init|create|pack|version|config|exec|dlx|x|start|test*|lint*|build*|clean*|dev*|format*|typecheck
      - run test*|lint*|build*|clean*|dev*|format*|typecheck|check*|start
    read: [ls|list|view|info|outdated|why|explain|search|whoami]
    tests:
      grant: [npm owner add bob shop]
      change: [npm cache clean --force, npm run test:delete-user -- --all]
