<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN"
		"https://checkstyle.org/dtds/configuration_1_3.dtd">
<!-- Layout belongs to spring-javaformat. These rules cover what a formatter can't. -->
<module name="Checker">
	<module name="NewlineAtEndOfFile"/>
	<module name="SuppressionSingleFilter">
		<property name="checks" value="MissingJavadocType|FinalClass"/>
		<property name="files" value="[\\/]src[\\/]test[\\/]"/>
	</module>
	<module name="SuppressWarningsFilter"/>
	<module name="TreeWalker">
		<module name="SuppressWarningsHolder"/>
		<module name="AvoidStarImport"/>
		<module name="RedundantImport"/>
		<module name="UnusedImports"/>
		<module name="PackageName"/>
		<module name="TypeName"/>
		<module name="MethodName"/>
		<module name="MemberName"/>
		<module name="ParameterName"/>
		<module name="LocalVariableName"/>
		<module name="OuterTypeFilename"/>
		<module name="OneTopLevelClass"/>
		<module name="ModifierOrder"/>
		<module name="NeedBraces"/>
		<module name="EmptyStatement"/>
		<module name="OneStatementPerLine"/>
		<module name="MultipleVariableDeclarations"/>
		<module name="ArrayTypeStyle"/>
		<module name="UpperEll"/>
		<module name="EqualsHashCode"/>
		<module name="StringLiteralEquality"/>
		<module name="SimplifyBooleanExpression"/>
		<module name="FallThrough"/>
		<module name="FinalClass"/>
		<module name="MissingJavadocType"/>
		<module name="InvalidJavadocPosition"/>
		<module name="EmptyCatchBlock">
			<property name="exceptionVariableName" value="expected|ignored"/>
		</module>
	</module>
</module>
