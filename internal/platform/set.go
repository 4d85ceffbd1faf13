package platform

import "cotuner.io/cotuner/api/v1alpha1"

// Set holds the platforms by name. One that also implements Scaler or Mover can scale or move.
type Set map[string]Platform

// Of returns the platform of a VM.
func (s Set) Of(vm v1alpha1.VM) Platform { return s[vm.Target().Platform] }
