# Traefik asks Bloomery before it passes /products/ID on.
# While Bloomery is down, slow or in doubt, every request goes through.
http:
  routers:
    # The site's own router, with all its middlewares. Its two children are tried after
    # those have run, and never compete with the site's other routers.
    shop:
      rule: PathPrefix(`/`)
    rest:
      parentRefs: [shop]
      # A middleware such as stripPrefix can leave a path without its first slash.
      rule: PathRegexp(`.*`)
      service: shop
    products:
      parentRefs: [shop]
      rule: PathPrefix(`/products/`) && (Method(`GET`) || Method(`HEAD`))
      middlewares: [bloomery]
      service: shop
    bloomery:
      entryPoints: [bloomery]
      rule: PathPrefix(`/`)
      service: bloomery-or-pass

  middlewares:
    bloomery:
      forwardAuth:
        address: http://127.0.0.1:7429/gate/products?route=/products/:key&except=new,search
        # If it were true, a visitor could choose the path that is judged.
        trustForwardHeader: false
        # Without a list, the gate would get all of the visitor's headers.
        authRequestHeaders: [Accept]
        maxResponseBodySize: 4096

  services:
    shop:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:8080
    bloomery-or-pass:
      failover:
        service: bloomery
        fallback: ping@internal
        errors:
          status: ["200-203", "205-403", "405-999"]
    bloomery:
      loadBalancer:
        serversTransport: bloomery
        servers:
          - url: http://127.0.0.1:7421
        # Traefik takes any 404 for a stop. This keeps it from asking a server that is not Bloomery.
        healthCheck: {path: /healthz, interval: 1s, timeout: 500ms}

  serversTransports:
    bloomery:
      maxIdleConnsPerHost: 64
      forwardingTimeouts:
        dialTimeout: 100ms
        responseHeaderTimeout: 100ms
