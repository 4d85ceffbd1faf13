.PHONY: generate-standin
generate-standin: $(CONTROLLER_GEN) ## Regenerate the KubeVirt stand-in's CRDs from kubevirt.io/api.
	$(CONTROLLER_GEN) crd:allowDangerousTypes=true,generateEmbeddedObjectMeta=true,maxDescLen=0 output:stdout \
		paths=kubevirt.io/api/core/v1 paths=kubevirt.io/api/pool/v1alpha1 paths=kubevirt.io/api/instancetype/v1beta1 \
		| go run ./test/standin/gencrds test/standin/crds
