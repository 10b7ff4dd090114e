#!/bin/sh
# Makes the tokens and the self-signed certificate that compose.yaml mounts, and keeps any that exist.
set -eu
cd "$(dirname "$0")"
# The folder keeps other users out. The files must be readable by the container's user.
mkdir -p secrets
chmod 700 secrets
cd secrets
if [ ! -e tokens ]; then
	admin=$(openssl rand -hex 24) read=$(openssl rand -hex 24)
	printf '%s admin\n%s read\n' "$admin" "$read" >tokens
fi
if [ ! -e cert.pem ] && [ ! -e key.pem ]; then
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 825 -keyout key.pem -out cert.pem \
		-subj /CN=bloomery -addext subjectAltName=DNS:bloomery,DNS:localhost,IP:127.0.0.1
fi
chmod 644 tokens cert.pem key.pem
echo "For the command line, in this folder:"
echo "  export BLOOMERY_TLS_CA=\$PWD/secrets/cert.pem BLOOMERY_TOKEN=\$(awk '/ admin/ { print \$1; exit }' secrets/tokens)"
