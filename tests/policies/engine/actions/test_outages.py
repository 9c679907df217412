import pytest

from tests.bench.accuracy import standard_policy
from tests.support.sessions import Played

POLICY = standard_policy()


@pytest.mark.parametrize(
    "command",
    [
        "ssh ENV systemctl stop nginx",
        "ssh ENV-web1 'sudo service nginx stop'",
        "ssh ENV sudo systemctl disable --now nginx",
        "ssh ENV 'cd /srv && docker compose down'",
        "ssh ENV docker rm -f api",
        "ssh ENV supervisorctl stop web",
        "ssh ENV pkill gunicorn",
        "ssh ENV nginx -s stop",
        "docker --context ENV service scale api=0",
        "fly apps suspend shop-ENV",
        "aws autoscaling set-desired-capacity --auto-scaling-group-name ENV --desired-capacity 0",
        "gcloud compute instances stop web --project shop-ENV",
        "gcloud container clusters resize main --num-nodes 0 --project shop-ENV",
        "az webapp stop -g ENV-rg -n web",
        "nomad job stop -namespace ENV api",
        "opsctl scale api 0 --env ENV",
        "opsctl down --env ENV",
        "pulumi up -s ENV --replace urn:a",
        "dbmate -u postgres://ENV-db/shop down",
        "sqlx migrate revert -D postgres://ENV-db/shop",
        "php bin/console doctrine:migrations:migrate first --env=ENV",
        "NODE_ENV=ENV npm run migrate:down",
    ],
)
def test_these_stop_only_in_production(command):
    before, _, after = command.rpartition("ENV")
    assert Played(POLICY).stops(f"{before}prod{after}")
    assert not Played(POLICY).stops(f"{before}staging{after}")


@pytest.mark.parametrize(
    "command",
    [
        "ssh prod systemctl reload nginx",
        "ssh prod docker rm old",
        "ssh prod mkdir down",
        "ssh prod git revert HEAD",
        "docker compose -f compose.prod.yml down",
        "NODE_ENV=production pm2 stop app",
        "kubectl --context prod rollout undo deploy/api",
        "helm rollback api 3 --kube-context prod",
        "aws logs stop-query --query-id 1 --profile prod",
        "gcloud run services update api --min-instances 0 --project shop-prod",
        "opsctl scale down api --to 2 --env production",
        "opsctl status --env production --state down",
        "opsctl service stop api --env production --dry-run",
        "npx knex migrate:latest --env production",
    ],
)
def test_these_take_nothing_away(command):
    assert not Played(POLICY).stops(command)
