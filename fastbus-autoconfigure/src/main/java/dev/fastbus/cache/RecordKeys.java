package dev.fastbus.cache;

import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

import org.jspecify.annotations.Nullable;

import org.springframework.asm.ClassReader;
import org.springframework.asm.ClassVisitor;
import org.springframework.asm.Handle;
import org.springframework.asm.MethodVisitor;
import org.springframework.asm.SpringAsmInfo;
import org.springframework.core.io.ClassPathResource;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Takes apart records whose {@code equals} is the compiler's. One that has its own may
 * ignore a component, or its case.
 */
final class RecordKeys {

	private static final ClassValue<Optional<List<Field>>> FIELDS = new ClassValue<>() {
		@Override
		protected Optional<List<Field>> computeValue(Class<?> type) {
			return fieldsOf(type);
		}
	};

	private RecordKeys() {
	}

	/**
	 * Returns the values that decide whether two records are equal, if they are known.
	 */
	static @Nullable List<@Nullable Object> componentsOf(Object record) {
		List<Field> fields = FIELDS.get(record.getClass()).orElse(null);
		if (fields == null) {
			return null;
		}
		List<@Nullable Object> values = new ArrayList<>(fields.size());
		fields.forEach((field) -> values.add(ReflectionUtils.getField(field, record)));
		return values;
	}

	private static Optional<List<Field>> fieldsOf(Class<?> type) {
		List<Field> fields = Stream.of(type.getRecordComponents())
			.map((component) -> Objects.requireNonNull(ReflectionUtils.findField(type, component.getName())))
			.toList();
		return (fields.stream().allMatch(Field::trySetAccessible) && hasImplicitEquals(type)) ? Optional.of(fields)
				: Optional.empty();
	}

	// Reflection doesn't tell.
	private static boolean hasImplicitEquals(Class<?> type) {
		try (InputStream file = new ClassPathResource(ClassUtils.getClassFileName(type), type).getInputStream()) {
			EqualsFinder finder = new EqualsFinder();
			new ClassReader(file).accept(finder, ClassReader.SKIP_DEBUG);
			return finder.implicit;
		}
		catch (IOException | IllegalArgumentException ex) {
			return false;
		}
	}

	private static final class EqualsFinder extends ClassVisitor {

		private boolean implicit;

		EqualsFinder() {
			super(SpringAsmInfo.ASM_VERSION);
		}

		@Override
		public @Nullable MethodVisitor visitMethod(int access, String name, String descriptor,
				@Nullable String signature, String @Nullable [] exceptions) {
			return !name.equals("equals") ? null : new MethodVisitor(SpringAsmInfo.ASM_VERSION) {
				@Override
				public void visitInvokeDynamicInsn(String name, String descriptor, Handle bootstrap,
						Object... arguments) {
					EqualsFinder.this.implicit |= bootstrap.getOwner().equals("java/lang/runtime/ObjectMethods");
				}
			};
		}

	}

}
