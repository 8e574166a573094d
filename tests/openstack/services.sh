#!/usr/bin/env bash
# The first process of the bed's namespaces: starts every service, and then writes /run/ready.
set -euo pipefail
export PATH=/usr/sbin:/usr/bin:/unpacked/usr/bin PYTHONPATH=/bed/python PYTHONDONTWRITEBYTECODE=1 PYTHONWARNINGS=ignore HOME=/root LANG=C.UTF-8

start() { "$@" >>"/logs/$1.log" 2>&1 & }

# await WHAT COMMAND...
await() {
  local deadline=$((SECONDS + 600))
  until "${@:2}" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || { echo "gave up waiting for $1" && exit 1; }
    sleep 1
  done
}

listens() { await "port $1" bash -c "echo >/dev/tcp/127.0.0.1/$1"; }

wsgi() { start uwsgi --plugin python3 --http-socket "127.0.0.1:$1" --wsgi-file "/usr/bin/$2" --processes 2 --lazy-apps --add-header 'Connection: close'; }

ip link set lo up
hostname localhost
echo '127.0.0.1 localhost' >/etc/hosts
: >/etc/resolv.conf
/bed/configure.sh

install -d -o mysql /run/mysqld
start mariadbd --user mysql --skip-grant-tables --innodb-flush-log-at-trx-commit=0 --debug-no-sync --max-connections=500 \
  --character-set-server=utf8mb3 --collation-server=utf8mb3_general_ci
start memcached -u root -l 127.0.0.1
RABBITMQ_NODENAME=rabbit@localhost RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS='+sbwt none +sbwtdcpu none +sbwtdio none' \
  PATH=/usr/lib/rabbitmq/bin:$PATH start rabbitmq-server
await MariaDB mariadb -e 'select 1'
for name in keystone placement glance neutron nova nova_api nova_cell0 cinder octavia designate; do
  mariadb -e "create database $name"
done

(
  neutron-db-manage --config-file /etc/neutron/neutron.conf upgrade head
  glance-manage db sync
  cinder-manage db sync
  designate-manage database sync
) >/logs/schemas.log 2>&1 &
schemas=$!
keystone-manage db_sync
keystone-manage fernet_setup --keystone-user root --keystone-group root
keystone-manage credential_setup --keystone-user root --keystone-group root
keystone-manage bootstrap --bootstrap-username service --bootstrap-password service --bootstrap-project-name service \
  --bootstrap-region-id RegionOne --bootstrap-internal-url http://127.0.0.1:5000/v3 --bootstrap-public-url https://openstack.test:5000/v3
placement-manage db sync
nova-manage api_db sync
nova-manage cell_v2 map_cell0
nova-manage cell_v2 create_cell --name cell1
nova-manage db sync
octavia-db-manage --config-file /etc/octavia/octavia.conf upgrade head
wsgi 5000 keystone-wsgi-public
wsgi 8778 placement-api
listens 5000
python3 /bed/populate.py catalog
wait "$schemas"
listens 5672

for service in neutron-server glance-api nova-{api,conductor,scheduler} cinder-{api,scheduler,volume} \
  designate-{central,api,worker,mdns} octavia-{api,worker}; do
  start "$service"
done
for host in 1 2 3; do start nova-compute --config-file "/etc/nova/compute$host.conf"; done
for port in 9696 9292 8774 8776 9876 9001; do listens "$port"; done
# shellcheck disable=SC2016
await "three compute nodes" bash -c '(($(mariadb -Ne "select count(*) from placement.inventories") >= 9))'
nova-manage cell_v2 discover_hosts
designate-manage pool update
python3 /bed/populate.py offers
touch /run/ready
wait
