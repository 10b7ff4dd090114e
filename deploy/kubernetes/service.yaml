# One address for the ready nodes. Give the Go client and the CLI each node's own
# name instead, as the CronJob does, so that they can move on from a node.
apiVersion: v1
kind: Service
metadata:
  name: bloomery
spec:
  selector:
    app.kubernetes.io/name: bloomery
  ports:
    - name: grpc
      port: 7420
      targetPort: grpc
    - name: http
      port: 7421
      targetPort: http
