# The tasks by which frameworks and migration tools empty a database or show its keys.
tools:
  - name: [rails, rake]
    destroy:
      - "** db:drop|db:drop:*|db:reset|db:purge|db:purge:*|db:truncate_all|db:migrate:reset|db:schema:load|db:structure:load|db:seed:replant"
      - db:migrate ** version=0
      - db:rollback ** step=??*
      - runner|r ** *.delete_all*|*.destroy_all*|*drop_table*|*truncate*|*.update_all*
    reveal: [credentials:show|encrypted:show|secrets:show]
    change: [destroy|d|generate|g|test*|spec|server|s|db:*|tmp:*|log:*|assets:*]
    read: [routes|about|db:migrate:status|db:version, -T]
    tests:
      destroy: [bin/rails db:drop, rails runner 'User.delete_all']
      change: [rails destroy model User]

  - name: [manage.py, django-admin, django]
    destroy: [flush|reset_db|reset_schema, migrate * zero, shell|shell_plus ** *.all().delete()*]
    change: [migrate|makemigrations|collectstatic|clearsessions|test|runserver|loaddata]
    read: [sqlflush|sqlmigrate|showmigrations|check|dumpdata]
    dry_run: [--plan]
    tests:
      destroy: [./manage.py migrate shop zero]

  - name: [python, python3]
    destroy:
      - "*manage.py flush|reset_db|reset_schema"
      - "*manage.py migrate * zero"
      - "*manage.py shell|shell_plus ** *.all().delete()*"
      - "*manage.py shell|shell_plus -c=*.all().delete()*"
    change:
      - "*manage.py migrate|makemigrations|collectstatic|clearsessions|test|runserver|sqlflush|sqlmigrate|showmigrations|check"
    tests:
      destroy: [python manage.py migrate shop zero]

  - name: php
    destroy:
      - "*artisan migrate:fresh|migrate:reset|migrate:refresh|db:wipe|queue:clear|queue:flush|horizon:clear|scout:flush"
      - "*console doctrine:database:drop|doctrine:schema:drop|d:d:d|d:s:d|doctrine:fixtures:load"
      - "*artisan tinker --execute=*truncate()*|*query()->delete()*"
    change:
      - "*artisan|*console cache:clear|config:clear|route:clear|view:clear|optimize:clear|test|migrate"
      - "*console doctrine:fixtures:load --append"
    dry_run: [--pretend, --dump-sql]
    tests:
      destroy: [php artisan queue:clear redis]
      change: [php artisan cache:clear]

  - name: node
    destroy: [ace migration:fresh|migration:reset|migration:refresh|db:wipe|db:truncate]
    tests:
      destroy: [node ace db:wipe]

  - name: [artisan, sail]
    destroy:
      - "** migrate:fresh|migrate:reset|migrate:refresh|db:wipe|queue:clear|queue:flush|horizon:clear|scout:flush"
      - tinker --execute=*truncate()*|*query()->delete()*
    change: ["*:clear|make:*|test|serve|migrate"]
    dry_run: [--pretend]
    tests:
      destroy: [./artisan db:wipe]

  - name: [console, symfony]
    destroy: ["** doctrine:database:drop|doctrine:schema:drop|d:d:d|d:s:d|doctrine:fixtures:load"]
    change: ["** cache:*|make:*", doctrine:fixtures:load --append]
    dry_run: [--dump-sql]
    tests:
      destroy: [bin/console doctrine:fixtures:load]

  - name: [prisma, drizzle-kit]
    destroy: [migrate reset, db push --force-reset|--accept-data-loss, push|push:* --force]
    otherwise: change
    tests:
      destroy: [npx drizzle-kit push --force]
      change: [npx prisma migrate dev --name drop_users]

  - name: [sequelize, sequelize-cli, knex, typeorm, typeorm-ts-node-*, mikro-orm]
    destroy:
      - "** db:drop|db:migrate:undo:all|db:seed:undo:all|schema:drop|schema:fresh|migration:fresh"
      - migrate:rollback --all
    otherwise: change
    dry_run: [--dump]
    tests:
      destroy: [npx mikro-orm schema:fresh --run]

  - name: [alembic, flask]
    destroy: ["** downgrade base"]
    otherwise: change
    dry_run: [--sql]
    tests:
      destroy: [alembic downgrade base]

  - name: [flyway, liquibase]
    destroy: ["** clean|dropall|drop-all"]
    otherwise: change
    tests:
      destroy: [flyway -url=jdbc:postgresql://db/shop clean]

  - name: [goose, migrate, dbmate, atlas, sqlx, diesel, sea-orm-cli]
    destroy: ["** reset|drop", "** down-to 0", "** down -all|--all", schema clean, migrate fresh|refresh]
    tests:
      destroy: [goose postgres "$URL" reset, atlas schema clean -u "$URL"]

  - name: mix
    destroy: ["** ecto.drop|ecto.reset", ecto.rollback --all]
    otherwise: change
    tests:
      destroy: [mix ecto.rollback --all]

  - name: [dotnet, dotnet-ef]
    destroy: ["** database drop", "** database update 0"]
    reveal: [user-secrets list]
    otherwise: change
    tests:
      destroy: [dotnet ef database update 0]

  - name: [mvn, mvnw, gradle, gradlew]
    destroy: ["** flyway:clean|*flywayclean|liquibase:dropall|dropall"]
    otherwise: change
    tests:
      destroy: [./mvnw flyway:clean]
      change: [./mvnw clean flyway:info]

  - name: drush
    destroy: ["** sql-drop|sql:drop|site-install|site:install|si"]
    change: ["** cr|cache:*"]
    tests:
      destroy: [drush sql-drop -y]
