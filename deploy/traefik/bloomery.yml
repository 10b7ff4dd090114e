# Traefik asks Bloomery before it passes /products/ID on.
# While Bloomery is down, slow or in doubt, every request goes through.
http:
  routers:
    shop:
      rule: PathPrefix(`/`)
      service: shop
    products:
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
          status: ["300-403", "405-599"]
    bloomery:
      loadBalancer:
        serversTransport: bloomery
        servers:
          - url: http://127.0.0.1:7421

  serversTransports:
    bloomery:
      maxIdleConnsPerHost: 64
      forwardingTimeouts:
        dialTimeout: 100ms
        responseHeaderTimeout: 100ms
