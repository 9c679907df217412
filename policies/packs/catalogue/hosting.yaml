# Platforms that host applications and their databases.
tools:
  - name: heroku
    destroy:
      - destroy|apps:destroy|apps:delete|addons:destroy|addons:remove|addons:detach|pg:reset|pg:killall|pg:copy|pg:push|pg:backups:restore|pg:backups:delete|domains:clear|domains:remove|pipelines:destroy|spaces:destroy|certs:remove|config:unset|config:remove
      - pg:backups restore|delete
      - ps:scale|scale ** web=0*
      - maintenance:on --app=*prod*
      - ps:stop|ps:kill --app=*prod*
      - run ** *db:drop*|*db:reset*|*db:schema:load*|*migrate:fresh*|*db:wipe*|flush|*ecto.reset*|*.delete_all*|*.destroy_all*
    grant: [access:add|members:add|authorizations:create|apps:transfer|keys:add]
    reveal:
      - run env|printenv $
      - config|auth:token|pg:credentials:url|redis:credentials
      - config:get ** *key*|*secret*|*token*|*password*|*database_url|*redis_url
    weaken: [pg:backups:unschedule|drains:remove]
    change: [config:set|restart|ps:restart|pg:backups:capture]
    read: [logs|ps|apps|apps:info|addons|releases|pg:info|pg:backups|config:get|domains|access|help]
    tests:
      destroy: [heroku pg:reset -a shop]
      reveal: [heroku config -a shop, heroku config:get SECRET_KEY]
      read: [heroku config:get LOG_LEVEL]

  - name: [fly, flyctl]
    destroy:
      - "** destroy|delete"
      - machine|machines|m remove|rm|kill
      - scale count 0
      - machine|machines|m stop --app=*prod*
      - secrets unset
      - ips release
      - postgres|pg detach
    grant: [tokens create, orgs invite]
    reveal: [auth token, ssh console ** env|printenv]
    read: [logs|status, "* list|show|status"]
    tests:
      destroy: [fly volumes destroy vol_1]
      read: [fly secrets list]

  - name: [vercel, vc]
    destroy: [remove|rm, project|projects|domains|dns|env|alias|certs|blob rm|remove|del]
    expose: [--public]
    change: [env pull|add, pull|build|dev|link, cache purge]
    read: [ls|list|logs|inspect|whoami, "* ls|list|inspect"]
    tests:
      destroy: [vercel env rm DATABASE_URL production]

  - name: [netlify, netlify-cli, ntl]
    destroy: [sites:delete|env:unset|env:delete|blobs:delete, env:import --replace-existing, api delete*]
    expose: [dev --live]
    reveal: [env:list --plain|--json, env:get *key*|*secret*|*token*|*password*|*database_url]
    change: [build|dev|link|deploy]
    read: [status|sites:list|env:list|logs*]
    dry_run: [--dry]
    tests:
      destroy: [npx netlify-cli sites:delete a --force]

  - name: [firebase, firebase-tools]
    destroy: ["*:delete|*:destroy|database:remove|hosting:disable|firestore:bulkdelete", database:set /]
    reveal: [functions:secrets:access|functions:config:get|login:ci]
    change: [emulators:*|deploy|use, "hosting:channel:delete ?*"]
    tests:
      destroy: [firebase firestore:delete --all-collections]
      change: [firebase hosting:channel:delete preview-12]

  - name: wrangler
    destroy: ["** delete|purge", d1 time-travel restore]
    expose: [r2 bucket dev-url enable]
    change: [dev|deploy|types, "** delete --local"]
    read: [tail|whoami, "** list|info"]
    tests:
      destroy: [wrangler d1 delete shop]

  - name: supabase
    destroy:
      - projects|branches|functions delete
      - db reset --linked|--db-url
      - migration down --linked
      - storage rm --recursive|-r
      - secrets unset
    reveal: [projects api-keys]
    weaken: [ssl-enforcement update --disable-db-ssl-enforcement]
    expose: [network-restrictions update ** 0.0.0.0/0]
    change: [db reset|diff|push|pull, start|stop|gen|migration]
    read: [status, "* list"]
    tests:
      destroy: [supabase db reset --linked]
      change: [supabase db reset]

  - name: railway
    destroy: ["** delete", down]
    reveal: [variables|vars]
    change: [variables|vars --set, variables|variable set]
    read: [logs|status|list]
    tests:
      reveal: [railway variables]

  - name: [neon, neonctl, pscale, turso]
    destroy: ["** delete|destroy", branches reset|restore]
    grant: ["** tokens|password|service-token|api-tokens create|mint"]
    reveal: [connection-string|cs, auth token]
    read: ["** list|show|get"]
    tests:
      destroy: [neonctl projects delete a]

  - name: [amplify, eb, dokku, render, convex]
    destroy:
      - delete|terminate|apps:destroy|*:destroy
      - env remove
      - services delete
      - import --replace|--replace-all
    reveal: [printenv|config:show|config:export]
    tests:
      destroy: [eb terminate shop]

  - name: surge
    otherwise: expose
    read: [list|whoami]
    tests:
      expose: [npx surge . shop.surge.sh]

  # Without `--live` it works on test data.
  - name: stripe
    destroy:
      - "** delete|del|cancel|void_invoice|close --live"
      - refunds|payouts|transfers create --live
      - post ** */refunds*|*/payouts*|*/transfers* --live
    reveal: [config --list]
    otherwise: change
    tests:
      destroy: [stripe refunds create --charge ch_1 --live]
      change: [stripe customers delete cus_1]
