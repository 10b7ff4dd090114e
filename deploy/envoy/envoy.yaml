# Envoy asks Bloomery's gRPC port before it passes /products/ID on.
# While Bloomery is down, slow or in doubt, every request goes through.
static_resources:
  listeners:
    - name: web
      address:
        socket_address: {address: 127.0.0.1, port_value: 8000}
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: web
                route_config:
                  virtual_hosts:
                    - name: shop
                      domains: ["*"]
                      # Only a route that says so asks the gate.
                      typed_per_filter_config:
                        bloomery:
                          "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthzPerRoute
                          disabled: true
                      routes:
                        # Add no route for the gate, since it would lack the rules of the one that it hides.
                        # Give these settings to the route that serves /products/, unless that rewrites
                        # the key: Envoy applies a route's rewrite after the gate has judged.
                        - match: {prefix: /}
                          route: {cluster: shop}
                          typed_per_filter_config:
                            bloomery:
                              "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthzPerRoute
                              check_settings:
                                context_extensions:
                                  filter: products
                                  # Spaces separate several routes.
                                  route: /products/:key
                                  except: new,search
                http_filters:
                  # The site's own filters go above this one. Its name keeps its settings
                  # apart from those of the site's own ext_authz.
                  - name: bloomery
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                      transport_api_version: V3
                      failure_mode_allow: true
                      grpc_service:
                        envoy_grpc: {cluster_name: bloomery}
                        timeout: 0.1s
                      # Without a list, the gate would get all of the visitor's headers.
                      allowed_headers:
                        patterns:
                          - exact: accept
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
    - name: shop
      load_assignment:
        cluster_name: shop
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: 127.0.0.1, port_value: 8080}
    - name: bloomery
      connect_timeout: 0.1s
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config:
            http2_protocol_options: {}
      load_assignment:
        cluster_name: bloomery
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: 127.0.0.1, port_value: 7420}
