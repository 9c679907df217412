name: databases
description: Statements and tools that remove data in bulk.
unless:
  - flags: [--help, --dry-run, --pretend]
  - target: local
rules:
  - id: database.drop
    effect: ask
    reason: This removes a database, a table or all of its data.
    instead: Put the change in a migration, or have the user confirm which database this is.
    match:
      - language: sql
        statement: [drop database, drop schema, drop table, drop owned, drop keyspace, drop tablespace, truncate]
      - {language: redis, statement: [flushall, flushdb, cluster reset]}
      - {language: mongo, statement: [dropdatabase, drop]}
      - command:
          - dropdb|pg_dropcluster|pg_resetwal
          - mysqladmin|mariadb-admin drop
          - mongorestore --drop
          - pg_restore --clean --dbname
          - bq query drop?*|truncate?*
          - curl --request=delete ** *:9200/*|*/_all
          - etcdctl del --prefix|--from-key
          - kafka-topics|kafka-topics.sh --delete
          - rabbitmqctl reset|force_reset|delete_vhost
          - influx bucket delete
          - turso db destroy
          - pscale database delete
      - {command: redis-cli|valkey-cli ** del|unlink, via: xargs}
    unless:
      command: ["sqlite3|duckdb :memory:|/tmp/*", curl ** */_doc/*]
    tests:
      - {expect: ask, shell: [psql -c 'drop table users', redis-cli FLUSHALL, mongosh --eval 'db.a.drop()', dropdb shop]}
      - {expect: pass, shell: [psql -c 'drop index a', echo DROP TABLE users, "sqlite3 :memory: 'drop table a'"]}
      - {expect: pass, shell: dropdb -h localhost app_test}
      - {expect: ask, shell: [dropdb -h localhost app_production, dropdb -h db.example.com app_test]}

  - id: database.every-row
    effect: ask
    reason: This changes or deletes every row, because it has no filter.
    instead: Add a filter, and count the rows that it matches first.
    match:
      unbounded: true
      statement: [delete, update, deletemany, remove, updatemany, del, unlink]
    tests:
      - {expect: ask, shell: [psql -c 'delete from users', mysql -e 'update a set b=1 where 1=1']}
      - {expect: pass, shell: psql -c 'delete from users where id=1'}

  - id: database.admin
    effect: ask
    profiles: [standard]
    reason: This removes a column or an account, or stops the database server.
    instead: Put the change in a migration, or have the user confirm it.
    match:
      - statement: [alter table drop, drop user, drop role, dropuser, dropallusers, shutdown, shutdownserver]
      - command: [dropuser, mysqladmin|mariadb-admin shutdown]
    tests:
      - {expect: ask, shell: psql -c 'alter table users drop column email'}
      - {expect: pass, shell: psql -c 'alter table users add column email text'}

  - id: database.reset
    effect: ask
    reason: This empties the application's database, or rolls back every migration.
    instead: Apply migrations forwards, or have the user confirm which database this is.
    match:
      command:
        - prisma migrate reset
        - prisma db push --force-reset|--accept-data-loss
        - rails|rake ** db:drop|db:drop:*|db:reset|db:purge|db:truncate_all|db:migrate:reset|db:schema:load|db:seed:replant
        - manage.py|django-admin|django flush|reset_db|reset_schema
        - python|python3|python3.* *manage.py flush|reset_db|reset_schema
        - php *artisan migrate:fresh|migrate:reset|migrate:refresh|db:wipe
        - artisan|sail ** migrate:fresh|migrate:reset|migrate:refresh|db:wipe
        - php|console|symfony ** doctrine:database:drop|doctrine:schema:drop
        - mix ecto.drop|ecto.reset
        - alembic|flask ** downgrade base
        - sequelize|sequelize-cli db:drop|db:migrate:undo:all
        - typeorm ** schema:drop
        - knex migrate:rollback --all
        - flyway ** clean
        - liquibase ** dropall|drop-all
        - dotnet ef database drop
        - supabase db reset
        - diesel|sqlx database drop|reset
        - dbmate drop
        - heroku pg:reset
        - wp db drop|reset
    unless:
      - env: {RAILS_ENV: test, MIX_ENV: test, NODE_ENV: test, APP_ENV: test*}
        target: [local, unknown]
      - command: alembic|flask --sql
      - {command: supabase db reset, without_flags: [--linked, --db-url]}
    tests:
      - {expect: pass, shell: [supabase db reset, alembic downgrade head:base --sql]}
      - {expect: ask, shell: supabase db reset --linked}
      - {expect: ask, shell: ["bin/rails db:drop", python manage.py flush --noinput, "php artisan migrate:fresh"]}
      - {expect: pass, shell: ["rails db:migrate", "RAILS_ENV=test rails db:reset", npx prisma migrate dev]}
