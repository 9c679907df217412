# Database tools. The statements that their clients send are read apart.
tools:
  - name: [dropdb, dropuser, pg_dropcluster, pg_resetwal]
    otherwise: destroy
    tests:
      destroy: [dropdb shop]

  - name: createuser
    grant: [-s|--superuser]
    otherwise: change
    tests:
      grant: [createuser --superuser bob]

  - name: [pg_restore, mongorestore, mongoimport]
    destroy: [--clean --dbname, --drop]
    otherwise: change
    dry_run: [--list, --dryRun]
    tests:
      destroy: [mongoimport --drop --collection users users.json]

  - name: [mysqladmin, mariadb-admin]
    destroy: [drop|shutdown]
    otherwise: read
    tests:
      destroy: [mysqladmin drop shop]

  - name: [mysqld, mysqld_safe, mariadbd, mongod, redis-server, valkey-server]
    weaken: [--skip-grant-tables, --protected-mode=no, --noauth --bind_ip_all, --noauth --bind_ip=0.0.0.0]
    otherwise: change
    target: always-unknown
    tests:
      weaken: [redis-server --bind 0.0.0.0 --protected-mode no]

  - name: [nodetool, neo4j-admin]
    destroy:
      - "** clearsnapshot|decommission|removenode|assassinate|truncatehints"
      - "** load|restore --overwrite-destination"
    tests:
      destroy: [nodetool clearsnapshot --all]

  - name: [pg_dump, pg_dumpall, mysqldump, mariadb-dump, mongodump, mongoexport, pg_isready]
    otherwise: read
    text: ["*"]
    tests:
      read: [pg_dump --clean --if-exists shop_production]
