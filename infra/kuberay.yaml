# Each night KubeRay starts a cluster, sweeps, and removes the cluster. The database stays on the volume.
# Needs KubeRay 1.6 or later with its RayCronJob feature gate on. Set the image and the repository's URL.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: sweeper-state
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 10Gi
---
apiVersion: ray.io/v1
kind: RayCronJob
metadata:
  name: sweeper
spec:
  schedule: "17 3 * * *"
  jobTemplate:
    # For many repositories, give /state/settings/repositories.toml in place of the URL, and a later deadline.
    entrypoint: sweeper-nightly https://git.example.com/team/project.git /state --ray auto
    activeDeadlineSeconds: 10800
    shutdownAfterJobFinishes: true
    rayClusterSpec:
      rayVersion: "2.61.0"
      authOptions:
        mode: token
      headGroupSpec:
        rayStartParams:
          num-cpus: "0" # The head runs the driver, so it takes no tasks.
        template:
          spec:
            securityContext: &user
              runAsNonRoot: true
              fsGroup: 1000
            containers:
              - name: head
                image: &image registry.example.com/sweeper:0.4.0
                resources:
                  limits: { cpu: "2", memory: 8Gi }
                envFrom:
                  # Model keys and the forge's token.
                  - secretRef: { name: sweeper-keys, optional: true }
                volumeMounts:
                  - { name: state, mountPath: /state }
                  - { name: config, mountPath: /state/settings }
            volumes:
              - name: state
                persistentVolumeClaim: { claimName: sweeper-state }
              # The roster, under the key config.toml, and any list under repositories.toml.
              - name: config
                configMap: { name: sweeper-config, optional: true }
      workerGroupSpecs:
        - groupName: workers
          replicas: 4
          minReplicas: 4
          maxReplicas: 4
          rayStartParams: {}
          template:
            spec:
              securityContext: *user
              containers:
                - name: worker
                  image: *image
                  resources:
                    limits: { cpu: "4", memory: 4Gi }
