#!/usr/bin/env bash
# Writes every service's configuration. Back ends are fakes; the APIs and their validation are the real ones.
set -euo pipefail

# write SERVICE FILE takes the service's own settings on standard input.
write() {
  mkdir -p "/etc/$1" "/var/lib/$1"
  {
    printf '[DEFAULT]\ntransport_url = rabbit://guest:guest@127.0.0.1\nstate_path = /var/lib/%s\nuse_stderr = true\n' "$1"
    printf '[oslo_concurrency]\nlock_path = /var/lib/%s\n' "$1"
    printf '[oslo_middleware]\nenable_proxy_headers_parsing = true\n'
    credentials keystone_authtoken
    printf 'interface = internal\nmemcached_servers = 127.0.0.1:11211\nservice_token_roles_required = true\n'
    cat
  } >"/etc/$1/$2"
}

credentials() {
  local section
  for section; do
    printf '[%s]\nauth_type = password\nauth_url = http://127.0.0.1:5000/v3\nusername = service\npassword = service\n' "$section"
    printf 'project_name = service\nuser_domain_id = default\nproject_domain_id = default\nvalid_interfaces = internal\n'
  done
}

database() { printf '[%s]\nconnection = mysql+pymysql://root@127.0.0.1/%s\n' "$1" "$2"; }

write keystone keystone.conf <<END
$(database database keystone)
[identity]
password_hash_rounds = 4
[token]
expiration = 14400
[cache]
enabled = true
backend = dogpile.cache.memcached
memcache_servers = 127.0.0.1:11211
END

database placement_database placement | write placement placement.conf

write glance glance-api.conf <<END
$(database database glance)
[DEFAULT]
bind_host = 127.0.0.1
workers = 0
enabled_backends = file:file
[glance_store]
default_backend = file
[file]
filesystem_store_datadir = /var/lib/glance/images
[paste_deploy]
flavor = keystone
config_file = /unpacked/usr/share/glance-common/glance-api-paste.ini
END

write neutron neutron.conf <<END
$(database database neutron)
$(credentials nova)
endpoint_type = internal
[DEFAULT]
bind_host = 127.0.0.1
api_workers = 1
rpc_workers = 0
rpc_state_report_workers = 0
api_paste_config = /unpacked/usr/share/neutron-common/api-paste.ini
core_plugin = ml2
service_plugins = router
dhcp_agent_notification = false
router_auto_schedule = false
END
install -D /dev/stdin /etc/neutron/plugins/ml2/ml2_conf.ini <<END
[ml2]
type_drivers = flat,vxlan
tenant_network_types = vxlan
extension_drivers = port_security
mechanism_drivers = bind_all
[ml2_type_vxlan]
vni_ranges = 1:100
END

nova=$(
  credentials neutron placement cinder service_user
  cat <<END
send_service_user_token = true
[DEFAULT]
my_ip = 127.0.0.1
osapi_compute_listen = 127.0.0.1
osapi_compute_workers = 1
enabled_apis = osapi_compute
compute_driver = fake.FakeDriver
vif_plugging_is_fatal = false
vif_plugging_timeout = 0
[cinder]
catalog_info = volumev3::internalURL
[glance]
valid_interfaces = internal
[wsgi]
api_paste_config = /unpacked/usr/share/nova-common/api-paste.ini
[vnc]
enabled = false
[conductor]
workers = 1
[scheduler]
workers = 1
END
)
{ database database nova && database api_database nova_api && echo "$nova"; } | write nova nova.conf
# Hard anti-affinity needs a host for each server. A compute service may not know the database.
for host in 1 2 3; do
  printf '%s\n[DEFAULT]\nhost = compute%s\n' "$nova" "$host" | write nova "compute$host.conf"
done

write cinder cinder.conf <<END
$(database database cinder)
$(credentials nova service_user)
send_service_user_token = true
[nova]
interface = internal
[DEFAULT]
my_ip = 127.0.0.1
osapi_volume_listen = 127.0.0.1
osapi_volume_workers = 1
api_paste_config = /unpacked/usr/share/cinder-common/api-paste.ini
resource_query_filters_file = /unpacked/etc/cinder/resource_filters.json
glance_api_servers = http://127.0.0.1:9292
enabled_backends = fake
[fake]
volume_driver = shim_cinder.NoCopy
target_helper = fake
END

write octavia octavia.conf <<END
$(database database octavia)
$(credentials service_auth)
[api_settings]
bind_host = 127.0.0.1
enabled_provider_drivers = amphora:amphora
[neutron]
endpoint_type = internalURL
[nova]
endpoint_type = internalURL
[oslo_messaging]
topic = octavia_prov
[certificates]
cert_manager = local_cert_manager
ca_certificate = /etc/octavia/ca.crt
ca_private_key = /etc/octavia/ca.key
[controller_worker]
client_ca = /etc/octavia/ca.crt
amphora_driver = amphora_noop_driver
compute_driver = compute_noop_driver
image_driver = image_noop_driver
network_driver = real_vip
END
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=octavia -days 3650 -keyout /etc/octavia/ca.key -out /etc/octavia/ca.crt 2>/dev/null

write designate designate.conf <<END
$(database storage:sqlalchemy designate)
[service:api]
listen = 127.0.0.1:9001
api_paste_config = /unpacked/usr/share/designate-common/api-paste.ini
[service:mdns]
listen = 127.0.0.1:5354
[service:worker]
threshold_percentage = 0
poll_delay = 1
END
cat >/etc/designate/pools.yaml <<END
- name: default
  ns_records: [{hostname: ns.example.org., priority: 1}]
  nameservers: [{host: 127.0.0.1, port: 5354}]
  targets: [{type: fake, masters: [{host: 127.0.0.1, port: 5354}], options: {host: 127.0.0.1, port: 5354}}]
END
