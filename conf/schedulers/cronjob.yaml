# One pod that runs Spark in local mode. It needs your own image, with plotrec and Java on its PATH, and:
#   kubectl create configmap plotrec --from-file=conf/nightly.toml
#   kubectl create secret generic plotrec --from-env-file=credentials.env
apiVersion: batch/v1
kind: CronJob
metadata:
  name: plotrec
spec:
  schedule: "0 3 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 21600
      backoffLimit: 6 # long enough, in all, for a dead pod's lock to expire
      podFailurePolicy:
        rules:
          - action: FailJob # a retry cannot help with the gate's objections
            onExitCodes: {operator: In, values: [3]}
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: plotrec
              image: plotrec:0.1.0
              command: [sh, -c, 'exec plotrec run /etc/plotrec/nightly.toml --date "$(date -u -d yesterday +%F)"']
              envFrom:
                - secretRef: {name: plotrec}
              resources:
                requests: {cpu: "2", memory: 12Gi}
              volumeMounts:
                - {name: settings, mountPath: /etc/plotrec}
          volumes:
            - name: settings
              configMap: {name: plotrec}
