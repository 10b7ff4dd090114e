rule_files: [alerts.yml]

scrape_configs:
  # alerts.yml goes by this name.
  - job_name: bloomery
    scrape_interval: 30s
    static_configs:
      - targets: ["127.0.0.1:7421"] # every node's HTTP port
    # With tokens and TLS; the token has the role read, and no filter glob:
    # scheme: https
    # tls_config: {ca_file: /etc/prometheus/bloomery-ca.pem}
    # authorization: {credentials_file: /etc/prometheus/bloomery-token}
