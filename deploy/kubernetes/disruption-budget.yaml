# A drain never takes the majority.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: bloomery
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: bloomery
