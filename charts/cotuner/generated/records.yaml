# The operator carries out the changes that a record plans, so writing one takes the right to write status.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: records
spec:
  matchConstraints:
    objectSelector:
      matchLabels: {cotuner.io/state: "true"}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}
  variables:
    - name: sameRecord
      expression: >-
        oldObject != null &&
        [oldObject, object].all(o, o.metadata.?labels[?'cotuner.io/state'].orValue('') == 'true') &&
        object.?binaryData.orValue({}) == oldObject.?binaryData.orValue({}) && !object.?immutable.orValue(false)
    - name: status
      expression: authorizer.group('cotuner.io').resource('vmclusters').subresource('status')
  validations:
    - expression: variables.status.namespace(request.namespace).check('patch').allowed() || variables.sameRecord
      reason: Forbidden
      message: this is a record of CoTuner's, and writing it takes the right to patch vmclusters/status
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: records
spec:
  policyName: records
  validationActions: [Deny]
