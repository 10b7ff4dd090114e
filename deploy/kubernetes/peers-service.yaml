# Gives each node its name, such as bloomery-0.bloomery-peers.
apiVersion: v1
kind: Service
metadata:
  name: bloomery-peers
spec:
  clusterIP: None
  # The nodes become ready only after they have found each other.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: bloomery
  ports:
    - name: peer
      port: 7422
      targetPort: peer
