# Rebuilds one filter from its table each night. Set the filter, the table and the
# column, and store the database's address and password, and a token with the
# role admin for that filter:
#
#   kubectl create secret generic bloomery-rebuild --from-literal=source=postgres://USER@HOST/DATABASE --from-literal=password=PASSWORD --from-literal=token=TOKEN
#
# A rebuild that fails or is refused fails the job, and leaves the filter as it was.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: bloomery-rebuild
spec:
  schedule: "17 3 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      # A job that hangs must not hold up the next night's.
      activeDeadlineSeconds: 21600
      template:
        metadata:
          labels:
            app.kubernetes.io/name: bloomery-rebuild
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          # Variables that begin with BLOOMERY_ are read as flags.
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: rebuild
              image: bloomery
              imagePullPolicy: IfNotPresent
              args:
                - rebuild
                - customers
                - $(SOURCE)
                - --table=customers
                - --column=id
                - --addr=bloomery-0.bloomery-peers:7420,bloomery-1.bloomery-peers:7420,bloomery-2.bloomery-peers:7420
                - --tls-ca=/etc/bloomery/tls/ca.crt
              env:
                - name: BLOOMERY_TOKEN
                  valueFrom:
                    secretKeyRef:
                      name: bloomery-rebuild
                      key: token
                - name: SOURCE
                  valueFrom:
                    secretKeyRef:
                      name: bloomery-rebuild
                      key: source
                # MYSQL_PWD for MySQL. In the address, the process list would show it.
                - name: PGPASSWORD
                  valueFrom:
                    secretKeyRef:
                      name: bloomery-rebuild
                      key: password
                      optional: true
              resources:
                requests:
                  cpu: 500m
                  memory: 128Mi
                limits:
                  memory: 512Mi
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - name: authority
                  mountPath: /etc/bloomery/tls
                  readOnly: true
          volumes:
            # Only the authority: the nodes' key would open the peer port.
            - name: authority
              secret:
                secretName: bloomery-tls
                items:
                  - key: ca.crt
                    path: ca.crt
