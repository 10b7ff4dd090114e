# The static half of the configuration. The routes are in bloomery.yml.
global:
  checkNewVersion: false
  sendAnonymousUsage: false

entryPoints:
  web:
    address: 127.0.0.1:8000
    asDefault: true
  # Traefik asks the gate by way of itself, in order to fail over. Keep this on loopback.
  bloomery:
    address: 127.0.0.1:7429
    forwardedHeaders:
      trustedIPs: [127.0.0.1]

# ping@internal answers in Bloomery's place.
ping:
  manualRouting: true

providers:
  file:
    filename: /etc/traefik/bloomery.yml
