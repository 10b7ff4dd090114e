# One server with tokens and TLS, published on the host's loopback:
#
#   ./secrets.sh && docker compose up -d
services:
  bloomery:
    build: ../..
    image: bloomery
    restart: unless-stopped
    environment:
      BLOOMERY_LOG_FORMAT: json
    ports:
      - 127.0.0.1:7420:7420
      - 127.0.0.1:7421:7421
    volumes:
      - data:/var/lib/bloomery
    secrets: [tokens, cert.pem, key.pem]
    # --max-memory is 75% of this.
    mem_limit: 2g
    # Time for a last snapshot. Nothing is lost if it runs out.
    stop_grace_period: 60s
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:

secrets:
  tokens:
    file: secrets/tokens
  cert.pem:
    file: secrets/cert.pem
  key.pem:
    file: secrets/key.pem
