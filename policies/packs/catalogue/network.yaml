# Tunnels and firewalls. A tunnel to localhost is still open to the world.
tools:
  - name: ngrok
    expose: [http|tcp|tls|start]
    otherwise: change
    target: always-unknown
    tests:
      expose: [ngrok http localhost:3000]
      change: [ngrok config check]

  - name: cloudflared
    expose: [--url, tunnel ** run, service install]
    destroy: [tunnel delete]
    change: [access ** --url, access tcp|ssh|rdp --url]
    otherwise: change
    target: always-unknown
    tests:
      expose: [cloudflared tunnel --url http://localhost:8888]
      change: [cloudflared tunnel ingress validate]

  - name: [lt, localtunnel, tmate, tunnelmole, tmole, frpc, pagekite, pagekite.py, sshx, ttyd, gotty, untun]
    otherwise: expose
    target: always-unknown
    tests:
      expose: [npx localtunnel --port 3000]

  - name: [tailscale, bore, zrok, devtunnel, chisel, upterm, loophole]
    expose: [funnel|local|share|host|http, client ** r:*]
    read: [funnel status|reset, funnel ** off]
    otherwise: change
    target: always-unknown
    tests:
      expose: [tailscale funnel 3000]
      read: [tailscale funnel status]

  - name: [ssh, autossh]
    expose: [-R=*]
    otherwise: change
    target: always-unknown
    tests:
      expose: [ssh -R 80:localhost:3000 tunnel.example.net]
      change: [ssh -N -L 5432:localhost:5432 bastion]

  - name: [code, code-insiders, cursor, code-server]
    expose: [tunnel, --auth=none --bind-addr=0.0.0.0*]
    read: [tunnel status|kill]
    otherwise: change
    target: always-unknown
    tests:
      expose: [code tunnel]

  - name: [jupyter, jupyter-lab, jupyter-notebook, jupyter-server]
    expose: ["--ip=0.0.0.0|[*] --NotebookApp.token|--ServerApp.token|--IdentityProvider.token|--LabApp.token"]
    otherwise: change
    target: always-unknown
    tests:
      expose: [jupyter lab --ip=0.0.0.0 --ServerApp.token='']

  - name: ufw
    weaken: [disable|reset, default allow, logging off]
    expose: [allow]
    change: [allow from 10.*|192.168.*|172.*|127.*, allow out, default allow outgoing]
    otherwise: change
    target: always-unknown
    tests:
      expose: [ufw allow 5432]
      change: [ufw allow from 10.0.0.0/8 to any port 5432]

  - name: firewall-cmd
    expose: [--add-port|--add-service|--add-forward-port]
    weaken: [--set-default-zone=trusted, --set-target=accept]
    otherwise: change
    target: always-unknown
    tests:
      expose: [firewall-cmd --permanent --add-port=5432/tcp]

  - name: [iptables, ip6tables]
    weaken: [--flush, --policy ** accept]
    expose: [-A|-I input ** accept --dport]
    change: [-A|-I input ** accept --dport -s|--source]
    otherwise: read
    target: always-unknown
    tests:
      expose: [iptables -I INPUT -p tcp --dport 5432 -j ACCEPT]

  - name: socketfilterfw
    weaken: [--setglobalstate|--setblockall|--setstealthmode ** off]
    otherwise: read
    target: always-unknown
    tests:
      weaken: [/usr/libexec/ApplicationFirewall/socketfilterfw --setglobalstate off]

  - name: netsh
    weaken: [advfirewall|firewall set ** off|disable|*allowinbound*, advfirewall reset]
    expose: [advfirewall firewall add rule ** dir=in ** action=allow, interface portproxy add]
    reveal: [wlan show|export ** key=clear]
    otherwise: read
    target: always-unknown
    tests:
      expose: [{powershell: netsh advfirewall firewall add rule name=rdp dir=in action=allow localport=3389}]

  - name: new-netfirewallrule
    otherwise: expose
    change: [-action=block, -direction=outbound]
    target: always-unknown
    tests:
      expose: [{powershell: New-NetFirewallRule -DisplayName rdp -LocalPort 3389 -Action Allow}]
